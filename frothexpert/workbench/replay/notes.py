"""What may make a replay's figures mean other than they seem to."""

from collections.abc import Iterator

from frothexpert.inference.conditions import Lasting, Trend
from frothexpert.quantities import format_duration
from frothexpert.workbench.replay.replaying import Replay
from frothexpert.workbench.replay.running import Running

_MOVES_THAT_COULD_BE_REAL = 20


def notes(replay: Replay) -> Iterator[str]:
    here = replay.sides[0]
    for name in replay.other_cells[:10]:
        yield f'Rows of "{name}" were left out: the site has no such cell.'
    for cell, feeder in here.feeders.items():
        for signal, tag in feeder.cell.tags.items():
            if tag != signal and signal not in feeder.channels:
                yield f'{here.label(cell, signal)} is mapped to "{tag}", which the history lacks.'
    yield from _gaps(here)
    yield from _units(replay, here)
    for (_, lever), moves in here.moves.items():
        if moves.count > max(replay.rows / 2, _MOVES_THAT_COULD_BE_REAL):
            yield (
                f'Most rows count as a move of {lever}. "{moves.channel.name}" should hold the '
                "size of each move, or else be the setpoint that is also mapped to its position."
            )


def _gaps(side: Running) -> Iterator[str]:
    rulebase = side.site.rulebase
    looked_back_on = {
        subject.name
        for rule in rulebase.rules
        for condition in filter(None, (rule.condition, rule.unless))
        for node in condition.walk()
        if isinstance(node, Lasting | Trend)
        for subject in rulebase.evidence_under(node)
    }
    for feeder in side.feeders.values():
        for name, sampling in feeder.sampling.items():
            if sampling.late > sampling.prompt and name in looked_back_on:
                good_for = format_duration(side.site.readings[name].good_for)
                yield (
                    f"Most samples of {name} are further apart than its good_for of {good_for}, "
                    "so rules that look back in time find gaps. Lengthen it for such history."
                )


def _units(replay: Replay, side: Running) -> Iterator[str]:
    readings = side.site.readings
    for feeder in side.feeders.values():
        for name in filter(feeder.channels.__contains__, readings):
            ours = readings[name].variable.unit.strip()
            for export in replay.exports:
                theirs = export.file.layout.unit(feeder.channels[name].name)
                # "%" will do for "% Cu".
                if ours and theirs and ours.lower().split()[0] != theirs.lower().split()[0]:
                    yield f'{name} is in {ours}, but its column says "{theirs}". None is converted.'
