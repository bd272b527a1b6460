"""Moves that were made: who waits for them, how they add up, and whether they helped."""

import math
from collections.abc import Iterator
from dataclasses import replace

from frothexpert.advice.answers import Advice
from frothexpert.advice.rulings import Rulings
from frothexpert.quantities import format_number
from frothexpert.shift import outcomes
from frothexpert.shift.calendar import shift_at
from frothexpert.shift.ledger import Event, Ledger, MadeMove, Notice, Outcome
from frothexpert.site import Site

STALE = "the baseline or rules may be stale"
_KEPT_FOR = 2 * 86_400  # longer than any shift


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
                text = f"{say_move(site, move.lever, move.amount)}: the froth is {move.froth}"
                text = text.replace("is recovered", "has recovered")
                yield Event(now, "settled", move.station, text, move.notice, move.froth)
        if move.before.assays and not move.assays_judged:  # noqa: SIM102
            if verdict := outcomes.judge_assays(rulings, move, row, now):
                move.assays_judged = True
                text = f"{say_move(site, move.lever, move.amount)}: {verdict[1]}"
                yield Event(now, "assayed", move.station, text, move.notice, verdict[0])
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
