"""Lists of households: those of a cluster, and those that a search finds."""

from loadkin.web.display import wording as words
from loadkin.web.display.blocks import Card, Cell, Field, Section, Table
from loadkin.web.display.links import Address, address, download
from loadkin.web.sections.tables import WORKING, meter_link, page_extent, page_links
from loadkin.web.views.clusters import Members
from loadkin.web.views.listing import Page

LISTED = 50


def search_field(text: str = "") -> Field:
    return Field("Meter ID", "id", text, address("households"))


def listing_section(members: Members, cluster: int | None, offset: int, *, moved: bool) -> Section:
    page = Page.of(members.chosen(cluster, moved=moved), offset, LISTED)
    rows: list[list[Cell]] = [
        [
            meter_link(row["meter_id"]),
            words.cluster_name(row["cluster"], row["name"]),
            words.UNKNOWN if row["previous_cluster"] is None else str(row["previous_cluster"]),
            words.number(row["daily_kwh"]),
            words.short_date(row["changed_on"]) if row["changed_on"] else words.UNKNOWN,
            "daily shape" if row["placed_without_features"] else "features",
        ]
        for row in page.rows.to_dicts()
    ]
    title = words.count(page.total, "meter")
    if moved:
        title += " that moved"
    if cluster is not None:
        title = f"{words.cluster_name(cluster, members.name_of(cluster))}, {title}"
    chosen = {"cluster": cluster, "moved": "true" if moved else None}
    head = ["Meter", "Cluster", "Cluster before", "kWh a day", "Changed kind", "Placed by"]
    card = Card(
        title,
        page_extent(page),
        Table(head, rows, text_columns=2) if rows else "No meter matches.",
        [*page_links(page, address("households", **chosen)), download("clusters", **chosen)],
    )
    lead = f"The meters of version {members.clustering.version} of the clusters, which is the newest."
    return Section("Households", lead, cards=[card], fields=[search_field()])


def unclustered_section(page: Page) -> Section:
    """`page` has the IDs that have reported lately, in a store that has no clustering."""
    if not page.total:
        return Section("Households", fields=[search_field()], empty="No meter has reported yet.")
    lead = "The meters that have reported lately. The store has no clusters."
    return Section(
        "Households", lead, cards=[_ids_card(page, address("households"))], fields=[search_field()]
    )


def search_section(text: str, page: Page, *, complete: bool) -> Section:
    """`page` has the IDs that hold the text. Unless the search is `complete`, more may still be found."""
    title, fields = f"Meters like {text}", [search_field(text)]
    if not page.total:
        empty = "No meter has this ID, and no recent meter has it as part of its ID." if complete else WORKING
        return Section(title, fields=fields, empty=empty, pending=not complete)
    card = _ids_card(page, address("households", id=text))
    lead = "No meter has exactly this ID. These have it as a part of theirs."
    return Section(title, lead, cards=[card], fields=fields, pending=not complete)


def _ids_card(page: Page, here: Address) -> Card:
    table = Table(["Meter"], [[meter_link(meter)] for meter in page.rows["meter_id"]])
    return Card(words.count(page.total, "meter"), page_extent(page), table, page_links(page, here))
