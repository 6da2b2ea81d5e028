"""A result as its review leaves it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from terradiff.decisions.mask import ReviewedMask
from terradiff.decisions.state import GONE, ReviewState
from terradiff.geo.outlines import polygons_in
from terradiff.parcels.zones import tally_zones
from terradiff.result.account import map_words
from terradiff.result.features import Change, CheckedArea, Review, Site, by_site, tally_sites
from terradiff.result.footprints import linked, on_roofs
from terradiff.result.result import Result


def apply_review(result: Result, state: ReviewState) -> Result:
    """Its layers and its mask leave out what was rejected or replaced."""
    changes = [
        replace(state.amended(change), status=state.statuses.get(change.id, "unreviewed"))
        for change in (*result.changes, *state.added_changes)
    ]
    sites = [*result.sites, *state.added_sites]
    retold = _retold(result, changes)
    captions = {site.id: site.caption for site in sites}
    # The map's own words follow the map. The decoder's stay on record, and pages leave them out.
    captions |= {
        site: new for site, new in retold.items() if captions[site] == result.headings[site]
    }
    captions |= state.captions
    changes = [replace(change, caption=captions.get(change.site, "")) for change in changes]
    standing = [change for change in changes if change.status not in GONE]
    gone = [change for change in changes if change.status in GONE]
    if result.old_footprints:
        standing = list(linked(standing, result.old_footprints, on_roofs(result), result))
    provenance = result.provenance
    zones, placed = tally_zones(
        result.zones, standing, result.classes, provenance.units, provenance.is_inventory
    )
    tallied = tally_sites(_sites(sites, changes, captions, state), placed, result.classes)
    ranked = sorted(tallied, key=lambda site: -(site.built_m2 + site.removed_m2))
    checked = (
        CheckedArea(geometry=part, area_m2=result.grid.area_of(part))
        for part in polygons_in(state.checked)
    )
    return replace(
        result,
        caption=ranked[0].caption if ranked else "" if result.sites else result.caption,
        changes=placed,
        sites=tuple(ranked),
        zones=zones,
        mask_band=ReviewedMask(result.mask_band.shape, result, gone, standing),
        review=Review(
            tuple(each for each in changes if each.status == "rejected"),
            tuple(checked),
            frozenset(retold.keys() - state.captions.keys()),
        ),
    )


def _retold(result: Result, changes: Sequence[Change]) -> dict[int, str]:
    """The map's words for each site that it now tells otherwise than when it was captioned."""
    members = by_site(change for change in changes if change.status not in GONE)
    words = {
        site.id: map_words(members[site.id], result.provenance)
        for site in result.sites
        if site.id in members and site.evidence != "caption"
    }
    return {site: text for site, text in words.items() if text != result.headings[site]}


def _sites(
    sites: Sequence[Site],
    changes: Sequence[Change],
    captions: Mapping[int, str],
    state: ReviewState,
) -> Iterator[Site]:
    statuses = defaultdict(set)
    for change in changes:
        statuses[change.site].add(change.status)
    for site in sites:
        own, evidence, is_edited = statuses[site.id], site.evidence, site.id in state.captions
        status = state.site_statuses.get(site.id, "unreviewed")
        if own.difference(GONE):
            status = "unreviewed" if "unreviewed" in own else "accepted"
            evidence = "both" if evidence == "caption" or is_edited else evidence
        elif evidence != "caption" or status == "rejected":
            continue
        # The doubt was about the model's caption beside the model's objects.
        is_as_found = not is_edited and own <= {"unreviewed", "accepted"}
        yield replace(
            site,
            caption=captions[site.id],
            evidence=evidence,
            misdescribed=site.misdescribed and is_as_found,
            status=status,
            model_caption=site.caption,
        )
