// Everything reaches the page as text nodes: ids and model names are the user's own.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
export const term = (name, value) => [element("dt", "", name), element("dd", "", value)];

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
export const count = (n) => (n < 100_000 ? Math.round(n).toLocaleString("en") : compact.format(n));
export const metres = (m) => (m < 1000 ? `${Math.round(m)}\u00a0m` : `${(m / 1000).toFixed(1)}\u00a0km`);
export const duration = (s) => (s <= 120 ? `${Math.round(s)}\u00a0s` : `${+(s / 60).toFixed(1)}\u00a0min`);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const timeOfDay = (iso) => iso.slice(11, 19);
export const dateAndTime = (iso) => `${iso.slice(0, 10)} ${timeOfDay(iso)} UTC`;
export const words = (label) => label.replaceAll("_", " ");
