from turnkeeper.core.context import MISSING, Context, View
from turnkeeper.core.record import Entry, Response, UserEntry
from turnkeeper.engine.turn import context_fixes


def test_a_summary_that_is_cut_in_a_figure_shows_that_it_is():
    record = [
        Entry(2, UserEntry("Al", 0, "word " * 100)),
        Entry(3, Response("word " * 100)),
        Entry(4, UserEntry("Al", 0, "What do I owe?")),
    ]
    context = Context.of(record, View("Al owes 41000 euros.", through=1), unanswered=[4])
    assert context_fixes._truncated(context, len(MISSING) + 12).summary == f"Al owes 41…\n{MISSING}"
