// Numbers and sites in words.

const whole = new Intl.NumberFormat("en");
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const number = (value) => whole.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (fraction) => `${Math.round(100 * fraction)}%`;
export const area = (m2) =>
  m2 >= 1e6 ? `${rough.format(m2 / 1e6)} km²` : `${rough.format(m2)} m²`;
export const joined = (...parts) => parts.flat().filter(Boolean).join(" · ");

/** Like ["3 built", "1 removed"], or with `withAreas`, ["3 built (420 m²)", …]. */
export function directions(changes, withAreas = false) {
  return ["built", "removed"].flatMap((direction) => {
    const own = changes.filter((change) => change.direction === direction);
    const total = own.reduce((sum, change) => sum + change.area, 0);
    const suffix = withAreas ? ` (${area(total)})` : "";
    return own.length ? [`${number(own.length)} ${direction}${suffix}`] : [];
  });
}
