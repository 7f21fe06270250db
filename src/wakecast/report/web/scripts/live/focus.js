/** Keeps the keyboard's place when an update takes away the control that has the focus. */

function nameOf(control) {
  return control.ariaLabel ?? control.textContent;
}

/** The focus goes to a new button of the same name, or else to the nearest enclosing `data-keeps-focus`. */
export function keepFocus() {
  let focused = null;
  let region = null;
  document.addEventListener("focusin", ({ target }) => {
    focused = target;
    region = target.closest("[data-keeps-focus]");
  });
  document.addEventListener("pointerdown", () => {
    region = null;
  });
  const observer = new MutationObserver(() => {
    if (region && !focused.checkVisibility()) {
      const buttons = [...region.querySelectorAll("button")].filter((button) => button.checkVisibility());
      const heir = buttons.find((button) => nameOf(button) === nameOf(focused)) ?? region;
      heir.focus({ preventScroll: true });
    }
  });
  observer.observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden"] });
}
