"""Follow the links, for up to two hops, to lookups and to the child rows of each main row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pipelore.related.cutoffs import CutoffFinder
from pipelore.related.links import Link
from pipelore.related.plan import MAIN, ChildRows, Cutoff, Hop, Match, Reference
from pipelore.related.sources import LinkedTable
from pipelore.related.values import Lookups


@dataclass(frozen=True)
class ChildPath:
    rows: ChildRows
    table: str  # whose columns are aggregated
    reaches: tuple[tuple[Hop, ...], ...]  # the lookups from `rows.table` to those columns
    links: tuple[Link, ...]
    is_single: bool = False  # whether a main row has one such row at most


class Paths:
    """`lookups` has each path to a single row, with its links, and `children` the others."""

    def __init__(
        self,
        tables: Mapping[str, LinkedTable],
        links: Sequence[Link],
        cutoffs: Sequence[str],
        time: str | None,
        main: Lookups,
    ) -> None:
        self._tables, self._links, self._main = tables, links, main
        self._to_single_rows = {
            name: [hop for hop, _ in self._hops(name) if self._is_single(hop)] for name in tables
        }
        self._cutoffs = CutoffFinder(tables, self._to_single_rows, cutoffs, time)
        self._first = [hop for hop, _ in self._hops(MAIN)]
        self._of_single_rows = {
            hop.table: cutoff
            for hop in self._to_single_rows[MAIN]
            if (cutoff := self._cutoffs.of_lookup((hop,), main))
        } | self._cutoffs.given
        self.lookups: dict[tuple[Hop, ...], tuple[Link, ...]] = {}
        self.children: list[ChildPath] = []
        for hop, link in self._hops(MAIN):
            self._follow((hop,), (link,))
        for (first,), before in list(self.lookups.items()):
            for hop, link in self._hops(first.table):
                # A table's own links to the main one decide whether that key is among them.
                if not (hop.column == first.key and self._keys_of(hop.table)):
                    self._follow((first, hop), (*before, link))

    def _hops(self, table: str) -> Iterator[tuple[Hop, Link]]:
        for link in self._links:
            if table in (link.table, link.other) and (hop := link.hop_from(table)).table != MAIN:
                yield hop, link

    def _is_single(self, hop: Hop) -> bool:
        return self._tables[hop.table].is_unique(hop.key)

    def _follow(self, hops: tuple[Hop, ...], links: tuple[Link, ...]) -> None:
        hop = hops[-1]
        if is_single := self._is_single(hop):
            if (cutoff := self._cutoffs.of_lookup(hops, self._main)) is None:
                self.lookups[hops] = links
                return
        else:
            cutoff = self._cutoff_of(hop.table, hop.key)
        match = Match(Reference(hop.key), Reference(hop.column, hops[:-1]), hop.is_exact)
        rows = ChildRows(hop.table, (match,), (cutoff,) if cutoff else ())
        path = ChildPath(rows, hop.table, ((),), links, is_single)
        self.children += self._with_second_hops(path) if len(hops) == 1 else [path]

    def _with_second_hops(self, path: ChildPath) -> list[ChildPath]:
        """A child with its own lookups, then its own children and its lookups of events."""
        table, rows, further = path.table, path.rows, []
        [match], first_links = rows.matches, path.links
        for hop, link in self._hops(table):
            is_parent, links = self._tables[table].is_unique(hop.column), (*first_links, link)
            is_direct = bool(self._keys_of(hop.table))
            if is_direct and (hop.column == match.child.column or not self._is_single(hop)):
                continue
            if self._is_single(hop):
                cutoff = self._of_single_rows.get(hop.table)
                if (is_parent and self._cutoffs.limits()) or self._is_a_child(hop.table):
                    cutoff = self._cutoff_of(hop.table, None)
                if cutoff is None:
                    path = replace(path, reaches=(*path.reaches, (hop,)), links=(*path.links, link))
                else:
                    later = replace(rows, cutoffs=_with(rows.cutoffs, _after(cutoff, hop)))
                    further.append(ChildPath(later, hop.table, ((hop,),), links))
            elif is_parent:
                back = link.hop_from(hop.table)
                inherited = tuple(_after(each, back) for each in rows.cutoffs)
                cutoffs = _with(inherited, self._cutoff_of(hop.table, hop.key))
                matches = (replace(match, child=match.child.after(back)),)
                further.append(
                    ChildPath(ChildRows(hop.table, matches, cutoffs), hop.table, ((),), links)
                )
        return [path, *further]

    def _keys_of(self, table: str) -> set[str]:
        """The columns by which a table is linked to the main one."""
        return {hop.key for hop in self._first if hop.table == table}

    def _is_a_child(self, table: str) -> bool:
        return any(hop.table == table and not self._is_single(hop) for hop in self._first)

    def _cutoff_of(self, table: str, key: str | None) -> Cutoff | None:
        """A child's cutoff. One without times that is linked by `key` may take its parent's."""
        if table in self._cutoffs.given:
            return self._cutoffs.given[table]
        if times := self._cutoffs.times_of(table):
            return self._cutoffs.of_events(table, times)
        for hop in self._to_single_rows[table] if key else ():
            # An account's opening does not date its orders, but a race dates a driver's results.
            if {key, *self._keys_of(table)} == {hop.column}:
                continue
            if hop.table in self._cutoffs.given or self._is_a_child(hop.table):
                if cutoff := self._cutoff_of(hop.table, None):
                    return _after(cutoff, hop)
            elif not self._tables[table].is_unique(hop.column) and (
                self._keys_of(hop.table) or self._cutoffs.limits()
            ):
                times += self._cutoffs.times_of(hop.table, hop)
        return self._cutoffs.of_events(table, times) if times else None


def _after(cutoff: Cutoff, hop: Hop) -> Cutoff:
    return replace(cutoff, time=cutoff.time.after(hop))


def _with(cutoffs: tuple[Cutoff, ...], another: Cutoff | None) -> tuple[Cutoff, ...]:
    return cutoffs if another is None or another in cutoffs else (*cutoffs, another)
