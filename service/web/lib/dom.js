// Building elements. Strings only ever become text nodes, so no name can turn into markup.

/** `element("a.button", { href, onclick }, "Text")`. Attributes and children may be left out. */
export function element(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (isPresent(value)) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(rest));
  return node;
}

/**
 * Replace a node's children. Those that stay are not touched. Focus returns to its twin, with
 * the text that was selected, or else to the node, so that the keyboard keeps its place.
 */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && identity(document.activeElement);
  const { selectionStart, selectionEnd, selectionDirection } = document.activeElement ?? {};
  const wanted = present(children);
  for (const child of Array.from(parent.childNodes)) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, index) => {
    const there = parent.childNodes[index];
    if (!there) parent.append(child);
    else if (there !== child) there.before(child);
  });
  if (focused && !parent.contains(document.activeElement)) {
    const controls = [...parent.querySelectorAll("a, button, input, select")];
    const twin = controls.find((control) => identity(control) === focused);
    if (!twin) parent.tabIndex = -1;
    (twin ?? parent).focus({ preventScroll: true });
    if (isPresent(selectionStart))
      twin?.setSelectionRange?.(selectionStart, selectionEnd, selectionDirection);
  }
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;
const present = (children) => children.flat(Infinity).filter(isPresent);
const identity = (control) =>
  control.getAttribute("name") ?? control.getAttribute("href") ?? control.textContent;
