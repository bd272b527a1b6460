"""Builds the levers, actions and cells from their files."""

import math
from collections.abc import Mapping
from typing import TypeVar

from frothexpert.advice.knowledge import MODE, ORE
from frothexpert.advice.plant import MODES, RUNNING, Action, Lever, Reading, move_signal
from frothexpert.fuzzy.defuzzify import Output
from frothexpert.fuzzy.variables import Variable
from frothexpert.names import Names
from frothexpert.site import schema
from frothexpert.site.model import SiteCell
from frothexpert.site.words import Section, build_outcomes

Limits = dict[str, tuple[float, float]]  # by lever
Value = TypeVar("Value")


def build_levers(
    content: schema.LeversFile, readings: Mapping[str, Reading], at: Section
) -> dict[str, Lever]:
    levers = {}
    (at / "lever").claim(set(), content.lever)
    for name, table in content.lever.items():
        here = at / "lever" / name
        position = (here / "position").find(Names("reading", readings), table.position)
        if not (table.raising or table.lowering):
            here.refuse("bad-setting", f"{name} has no action", f'Add: raise = "increase {name}".')
        if table.position and table.limits is None:
            here.refuse("bad-setting", f"{name} has no limits", "Add: limits = [lowest, highest].")
        unit = table.unit or (readings[position].variable.unit if position else "")
        sets = build_outcomes(name, table.steps, here / "steps")
        steps = Variable(name, 0, table.largest_step, sets, "%" if table.percent else unit)
        for step, membership in zip(sets, steps.fuzzify(steps.grid()).max(axis=0), strict=True):
            if membership < 0.01:
                (here / "steps" / step).refuse(
                    "step-beyond-limit",
                    f'the step "{step}" lies outside 0 to {table.largest_step:g}',
                    "Make it smaller, or raise largest_step.",
                )
        levers[name] = Lever(
            name,
            Output(steps),
            table.wait,
            table.resolution or 10 ** math.floor(math.log10(table.largest_step / 5)),
            position,
            table.inverted and position is not None,
            table.percent,
            table.cap_per_shift or math.inf,
        )
    return levers


def build_actions(content: schema.LeversFile, look_again: str, at: Section) -> dict[str, Action]:
    actions = {}
    taken: set[str] = set()
    levers = Names("lever", content.lever)
    for name, table in content.action.items():
        here = at / "action" / name
        here.claim(taken, [name])
        holds = (
            levers.names if table.holds == "all" else (here / "holds").find_all(levers, table.holds)
        )
        actions[name] = Action(name, table.order, table.urgent, holds=holds)
    for lever, moves in content.lever.items():
        for direction, move in ((1, moves.raising), (-1, moves.lowering)):
            if move:
                (at / "lever" / lever).claim(taken, [move])
                actions[move] = Action(move, moves.order, lever=lever, direction=direction)
    if not Names("", actions).get(look_again):
        actions[look_again] = Action(look_again, schema.ActionTable().order)
    return actions


def build_limits(content: schema.LeversFile, duties: Names, at: Section) -> dict[str, Limits]:
    """Each lever's limits, by duty."""
    unlimited = (-math.inf, math.inf)
    usual = {name: table.limits or unlimited for name, table in content.lever.items()}
    by_duty = {duty: dict(usual) for duty in duties.names}
    for name, table in content.lever.items():
        for typed, limits in table.limits_by_duty.items():
            if duty := (at / "lever" / name / "limits_by_duty" / typed).find(duties, typed):
                by_duty[duty][name] = limits
    return by_duty


def build_cells(
    content: schema.CellsFile,
    readings: schema.ReadingsFile,
    limits_by_duty: Mapping[str, Limits],
    at: Section,
) -> dict[str, SiteCell]:
    duties, ores = Names("duty", content.duties), Names("ore", content.ores)
    levers = Names("lever", limits_by_duty[duties.names[0]])
    tables = content.cell or {"cell": schema.CellTable()}
    names = Names("cell", tables)
    (at / "cell").claim(set(), tables)
    signals = Names("signal", (*readings.reading, MODE, ORE, *map(move_signal, levers.names)))
    tags = {name: name for name in signals.names}
    tags |= {name: table.tag for name, table in readings.reading.items() if table.tag}
    nodes = {name: table.node for name, table in readings.reading.items() if table.node}
    banks = Names("", sorted(bank for table in tables.values() for bank in table.shares.values()))

    cells = {}
    shared: dict[tuple[str, str], tuple[float, float]] = {}
    for name, table in tables.items():
        here = at / "cell" / name
        duty = (here / "duty").find(duties, table.duty) or duties.names[0]
        stations = dict.fromkeys(levers.names, name)
        for lever, bank in _by_name(table.shares, levers, here / "shares").items():
            stations[lever] = names.get(bank) or banks.find(bank)
        limits = limits_by_duty[duty] | _by_name(table.limits, levers, here / "limits")
        for lever, station in stations.items():
            if shared.setdefault((station, lever), limits[lever]) != limits[lever]:
                here.refuse(
                    "bad-setting",
                    f"{name} shares {lever} at {station} with a cell that has other limits for it",
                    "Give them the same limits.",
                )
        cells[name] = SiteCell(
            name,
            duty,
            (here / "mode").find(MODES, table.mode) or RUNNING,
            (here / "ore").find(ores, table.ore),
            stations,
            limits,
            (here / "feeds").find_all(names, table.feeds),
            table.camera,
            tags | _by_name(table.tags, signals, here / "tags"),
            nodes | _by_name(table.nodes, signals, here / "nodes"),
        )
    return cells


def _by_name(typed: Mapping[str, Value], names: Names, at: Section) -> dict[str, Value]:
    return {name: value for text, value in typed.items() if (name := (at / text).find(names, text))}
