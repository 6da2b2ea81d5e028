// Numbers and sites in words.

const whole = new Intl.NumberFormat("en");
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const number = (value) => whole.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (fraction) => `${Math.round(100 * fraction)}%`;
const UNITS = {
  m: { m2: 1, small: "m²", large: "km²", ratio: 1e6 },
  ft: { m2: 0.3048 ** 2, small: "sq ft", large: "sq mi", ratio: 5280 ** 2 },
};

/** Those of the page's result. The server's numbers are always in metres. */
export let units = UNITS.m;
export const useUnits = (name) => (units = UNITS[name]);

export function area(m2) {
  const size = m2 / units.m2;
  if (size >= units.ratio) return `${rough.format(size / units.ratio)} ${units.large}`;
  return `${rough.format(size < 100 && size >= 1 ? Math.round(size) : size)} ${units.small}`;
}

export const headline = (text) => text[0].toUpperCase() + text.slice(1);
export const joined = (...parts) => parts.flat().filter(Boolean).join(" · ");

/** Text as a search sees it, so that "012-345" finds "012345", and "cafe" finds "Café". */
export const plain = (text) =>
  text
    .toLowerCase()
    .normalize("NFD")
    .replaceAll(/[\p{P}\p{M}]/gu, "")
    .replaceAll(/\s+/g, " ")
    .trim();

/** Like ["3 accepted", "1 rejected"], from the numbers by their words. Zeros are left out. */
export const tally = (numbers) =>
  Object.entries(numbers).flatMap(([word, value]) => (value ? `${number(value)} ${word}` : []));

export const nounOf = ({ isInventory }) => (isInventory ? "building" : "change");
export const periodOf = ({ span }, { dateNames }) => span?.map((i) => dateNames[i]).join(" to ");

/** What the server counts in a site or a zone. */
export function totalsOf(group, review) {
  if (group.direction === "described") return "described, but not mapped";
  const counted = group.isZone ? group.totals : (review.totals?.sites[group.id] ?? group.totals);
  return counted || (group.changes.length ? "nothing counted" : `no ${nounOf(review.result)}`);
}

/** A site's caption, if a reviewer wrote it, or the decoder did and the map bears it out. */
export function remarkOn(site) {
  const isAsFound = site.changes.every(
    ({ status, direction, found }) =>
      ["unreviewed", "accepted"].includes(status) && direction === found.direction,
  );
  return (site.edited || (site.addsWords && isAsFound)) && `“${site.caption}”`;
}

export function permitsOf({ permits, unexplained }) {
  if (permits === null) return "";
  if (unexplained) return `${unexplained} ${permits ? "over its permits" : "with no permit"}`;
  return permits ? count(permits, "permit") : "no permit";
}
