"""Moves that were made: who waits for them, how they add up, and whether they helped."""

import math
from collections.abc import Iterator
from dataclasses import replace

from frothexpert.advice.answers import Advice
from frothexpert.advice.rulings import Rulings
from frothexpert.errors import InputError
from frothexpert.names import Names
from frothexpert.quantities import format_number, parse_number
from frothexpert.shift import outcomes
from frothexpert.shift.calendar import shift_at
from frothexpert.shift.ledger import Event, Ledger, MadeMove, Notice, Outcome
from frothexpert.site import Site

STALE = "the baseline or rules may be stale"
_KEPT_FOR = 2 * 86_400  # longer than any shift
_SAID = {
    Outcome.RECOVERED: "the froth has recovered",
    Outcome.BETTER: "the froth is better",
    Outcome.NO_BETTER: "the froth is no better",
    Outcome.STEADY: "the froth stayed well",
    Outcome.UNKNOWN: "no new evidence came on the froth",
}


def new_move(
    site: Site, station: str, lever: str, amount: float, time: float, notice: Notice | None
) -> MadeMove:
    waiting = list(site.stations[station, lever])
    for cell in waiting:  # grows as it goes; a circuit may recirculate
        waiting.extend(fed for fed in site.cells[cell].feeds if fed not in waiting)
    settles = time + site.levers[lever].wait
    return MadeMove(station, lever, amount, time, settles, tuple(waiting), notice)


def say_move(site: Site, lever: str, amount: float) -> str:
    known = site.levers.get(lever)
    if known is None or not math.isfinite(amount):
        return f"{lever} moved"
    size = format_number(abs(amount), known.step_unit)
    return f"{known.position or lever} {'up' if amount > 0 else 'down'} by {size}"


def ways(site: Site) -> dict[str, tuple[str, int]]:
    """The words for moving each lever, with the sign that the move has on its instrument."""
    found: dict[str, tuple[str, int]] = {}
    for lever in site.levers.values():
        instrument = lever.position or lever.name
        found |= {f"{instrument} up": (lever.name, 1), f"{instrument} down": (lever.name, -1)}
    for action in site.actions.values():
        if action.lever:
            inverted = site.levers[action.lever].inverted
            found[action.name] = action.lever, -action.direction if inverted else action.direction
    return found


def parse_move(site: Site, text: str) -> tuple[str, float]:
    """`reduce collector = 5` or `froth depth up = 15 mm`, as a lever and a signed amount."""
    typed, equals, size = text.rpartition("=")
    if not equals:
        raise InputError("expected ACTION=SIZE", cure='Write it like "reduce collector=5".')
    known = ways(site)
    lever, sign = known[Names("move called", known).find(typed)]
    return lever, sign * parse_size(size, site.levers[lever].step_unit)


def parse_size(text: str, unit: str) -> float:
    """How far a lever went. Its direction is given apart, so a minus sign is ambiguous."""
    size = parse_number(text.strip().lower().removesuffix(unit.lower()))
    if not 0 < size < math.inf:
        raise InputError(
            "expected the size of the move, above zero",
            cure="If the lever went the other way, enter that as a move of its own.",
        )
    return size


def judge(site: Site, ledger: Ledger, rulings: Rulings, row: int, now: float) -> Iterator[Event]:
    """Record the outcome of each move that has settled."""
    for move in ledger.moves:
        if move.before is None or now < move.settles:
            continue
        if move.froth is None:
            clear_below = site.settings.notices.clear_below
            move.froth = outcomes.judge_froth(rulings, move, row, now, clear_below)
            if move.froth:
                _count(ledger, move)
                text = f"{say_move(site, move.lever, move.amount)}: {_SAID[move.froth]}"
                yield Event(now, "settled", move.station, text, move.notice, move.froth, move.entry)
        if move.before.assays and not move.assays_judged:  # noqa: SIM102
            if verdict := outcomes.judge_assays(rulings, move, row, now):
                move.assays_judged = True
                text = f"{say_move(site, move.lever, move.amount)}: {verdict[1]}"
                yield Event(now, "assayed", move.station, text, move.notice, verdict[0], move.entry)
    if ledger.moves and now > ledger.moves[0].settles + _KEPT_FOR:
        del ledger.moves[0]


def _count(ledger: Ledger, move: MadeMove) -> None:
    if move.notice and move.froth != Outcome.UNKNOWN:
        failures, action = ledger.failures.setdefault(move.station, {}), move.notice.advice.action
        failures[action] = failures.get(action, 0) + 1 if move.froth == Outcome.NO_BETTER else 0


def vet(site: Site, ledger: Ledger, advice: Advice, now: float) -> tuple[Advice, str]:
    """The advice, trimmed to what is left of the shift's cap; and why it is stopped, if it is."""
    move = advice.move
    if move is None:
        return advice, ""
    failures = ledger.failures.get(advice.station, {}).get(advice.action, 0)
    if move.trial and failures:
        return advice, f"the last step did not bring TQ down: {STALE}"
    if failures >= site.settings.notices.patience:
        return advice, f"{failures} moves in a row did not help: {STALE}"

    lever, start = site.levers[move.lever], shift_at(site, now)[0]
    net = sum(
        made.amount
        for made in ledger.moves
        if (made.station, made.lever) == (advice.station, move.lever)
        if start <= made.time <= now and math.isfinite(made.amount)
    )
    left = lever.cap - net * math.copysign(1, move.change)
    if left >= abs(move.change):
        return advice, ""
    if left < lever.resolution:
        cap = format_number(lever.cap, lever.step_unit)
        return advice, f"this shift's moves of {lever.name} have reached their cap of {cap}"
    change = round(math.copysign(left, move.change), 6)
    if move.start is None or move.target is None:
        return replace(advice, move=replace(move, change=change)), ""
    target = round(move.start + (move.target - move.start) * change / move.change, 9)
    low, high = site.cells[advice.cells[0]].limits[lever.name]
    if not low <= target <= high:
        return advice, f"{move.instrument} is too far outside its limits for this shift's cap"
    return replace(advice, move=replace(move, change=change, target=target)), ""
