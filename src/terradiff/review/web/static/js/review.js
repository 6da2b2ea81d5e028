// The result with its decisions laid over it. It fires "change" when they change.

export const isAccepted = ({ status }) => ["accepted", "drawn", "kept"].includes(status);

export class Review extends EventTarget {
  constructor(result, standing) {
    super();
    this.result = result;
    this.update(standing);
  }

  /** Take the server's latest word on the decisions. */
  update(standing) {
    this.standing = standing;
    this.sites = new Map();
    this.changes = new Map();
    for (const site of [...this.result.sites, ...standing.sites]) {
      const caption = standing.captions[site.id];
      const edits = { caption: caption ?? site.caption, edited: caption !== undefined };
      this.sites.set(site.id, { ...site, ...edits, changes: [] });
    }
    for (const change of [...this.result.changes, ...standing.changes]) {
      change.status = standing.statuses[change.id] ?? "unreviewed";
      if (change.status === "replaced") continue;
      this.changes.set(change.id, change);
      this.sites.get(change.site)?.changes.push(change);
    }
    for (const site of this.sites.values()) {
      if (site.changes.length) Object.assign(site, sumUp(site.changes));
      else if (site.evidence === "caption") Object.assign(site, described(standing, site));
      else this.sites.delete(site.id);
    }
    this.dispatchEvent(new Event("change"));
  }
}

/** Rejected objects count too, so that a decision never moves a site in the list. */
function sumUp(changes) {
  let [area, weighted, built] = [0, 0, 0];
  for (const change of changes) {
    area += change.area;
    weighted += change.area * change.confidence;
    if (change.direction === "built") built += change.area;
  }
  let status = changes.some(isAccepted) ? "accepted" : "rejected";
  if (changes.some((change) => change.status === "unreviewed")) status = "unreviewed";
  return {
    status,
    area,
    confidence: area ? weighted / area : 0,
    direction: 2 * built >= area ? "built" : "removed",
    zone: changes.find((change) => change.zone !== null)?.zone ?? null,
  };
}

function described(standing, site) {
  const status = standing.siteStatuses[site.id] ?? "unreviewed";
  return { status, area: 0, confidence: 0, direction: "described", zone: null };
}
