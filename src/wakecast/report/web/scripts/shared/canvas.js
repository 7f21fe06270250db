/** Drawing on a canvas. */

/** Clears and sizes the canvas. Its context takes CSS pixels, and is sharp on a dense screen. */
export function resetCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(canvas.width / width, canvas.height / height);
  return context;
}

/** Adds a separate line through the pixels to the context's path. */
export function traceLine(context, pixels) {
  for (const [index, { x, y }] of pixels.entries()) {
    if (index === 0) {
      context.moveTo(x, y);
    } else {
      context.lineTo(x, y);
    }
  }
}
