// Small helpers for the page. Text always goes in through textContent, so it is never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

/** Show an element with this text, or hide it if there is none. */
export function showText(target, text) {
  target.textContent = text ?? "";
  target.hidden = !text;
}
