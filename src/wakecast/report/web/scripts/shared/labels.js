/** Keeps the map's labels off each other and off its controls. */

const SIDES = ["right", "left", "top", "bottom"];
const GAP_PX = 1;

export function overlap(a, b) {
  return (
    a.left < b.right + GAP_PX && b.left < a.right + GAP_PX && a.top < b.bottom + GAP_PX && b.top < a.bottom + GAP_PX
  );
}

/** The room on a map that labels have not taken yet. Rectangles are in the window's pixels. */
export class LabelRoom {
  #frame;
  #taken;

  /** The elements that `selector` finds have their room already. */
  constructor(map, selector = ".leaflet-control, .placed") {
    const container = map.getContainer();
    this.#frame = container.getBoundingClientRect();
    this.#taken = Array.from(container.querySelectorAll(selector), (shown) => shown.getBoundingClientRect());
  }

  /** Takes the rectangle if it is free and wholly on the map, and says whether it did. */
  take(box) {
    const frame = this.#frame;
    const fits = box.left >= frame.left && box.right <= frame.right && box.top >= frame.top && box.bottom <= frame.bottom;
    if (!fits || this.#taken.some((other) => overlap(box, other))) {
      return false;
    }
    this.#taken.push(box);
    return true;
  }

  /** As `take`, for Leaflet's bounds in the map's pixels. */
  takeOnMap({ min, max }) {
    return this.take(new DOMRect(this.#frame.x + min.x, this.#frame.y + min.y, max.x - min.x, max.y - min.y));
  }
}

function placeTooltip(tooltip, room) {
  tooltip.firstSide ??= tooltip.options.direction;
  return [tooltip.firstSide, ...SIDES].some((side) => {
    tooltip.options.direction = side;
    tooltip.update();
    return room.take(tooltip.getElement().getBoundingClientRect());
  });
}

function showIf(label, hasRoom) {
  label.classList.toggle("placed", hasRoom);
  label.classList.toggle("crowded-out", !hasRoom);
}

/**
 * Moves each permanent tooltip to a free side of its point, or hides it. Those with the highest option `priority`
 * choose first, and the grid's labels come last. The map's event "roomchange" starts it again.
 */
export function keepLabelsApart(map) {
  const tooltips = new Set();
  let isDue = false;

  function arrange() {
    isDue = false;
    const room = new LabelRoom(map, ".leaflet-control");
    const priorityOf = (tooltip) => tooltip.options.priority ?? 0;
    for (const tooltip of [...tooltips].sort((a, b) => priorityOf(b) - priorityOf(a))) {
      showIf(tooltip.getElement(), placeTooltip(tooltip, room));
    }
    for (const label of map.getContainer().querySelectorAll(".grid-label")) {
      showIf(label, room.take(label.getBoundingClientRect()));
    }
  }

  function arrangeSoon() {
    if (!isDue) {
      isDue = true;
      queueMicrotask(arrange);
    }
  }

  map.on("tooltipopen", ({ tooltip }) => {
    if (tooltip.options.permanent) {
      tooltips.add(tooltip);
      arrangeSoon();
    }
  });
  map.on("tooltipclose", ({ tooltip }) => tooltips.delete(tooltip));
  map.on("moveend roomchange", arrange);
  arrangeSoon();
}
