"""The shape of each file in `knowledge/`."""

from datetime import time
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from frothexpert.errors import InputError
from frothexpert.names import Names, key
from frothexpert.quantities import parse_duration
from frothexpert.site.camera import Camera

FORMAT = 1


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise InputError("expected the lower end first", cure="Give [lowest, highest].")
    return ends


def _any_case(value: Any) -> Any:
    return key(value) if isinstance(value, str) else value


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Duration = Annotated[float, BeforeValidator(lambda text: parse_duration(str(text))), Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Range = Annotated[tuple[float, float], AfterValidator(_rising)]
Sets = dict[Name, dict[str, Any]]  # low = { falling = [9, 10] }
_AnyCase = BeforeValidator(_any_case)


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _keys_in_any_case(cls, content: Any) -> Any:
        if not isinstance(content, dict):
            return content
        known = Names("", (field.alias or name for name, field in cls.model_fields.items()))
        return {known.get(name) or name: value for name, value in content.items()}


class OperatorsTable(Table):
    conjunction: Annotated[Literal["minimum", "product"], _AnyCase] = Field("minimum", alias="and")
    disjunction: Annotated[Literal["maximum", "probabilistic sum"], _AnyCase] = Field(
        "maximum", alias="or"
    )
    combine: Annotated[Literal["maximum", "probabilistic sum"], _AnyCase] = "probabilistic sum"


class AdviceTable(Table):
    show: Annotated[float, Field(gt=0, le=1)] = 0.3
    margin: Share = 0.2
    look_again: Name = "look again"


class LooksTable(Table):
    fresh_for: Duration = 1_200
    good_for: Duration = 3_600


class NoticesTable(Table):
    delay: Duration = 45
    clear_below: Share = 0.15
    clear_after: Duration = 120
    quiet_for: Duration = 3_600
    strong: Share = 0.7
    patience: PositiveInt = 3


def _server_address(url: str) -> str:
    if not url.startswith("opc.tcp://") or "@" in url:
        raise InputError(
            "expected an address such as opc.tcp://server:4840, with no password in it",
            cure="Give `user` here, and the password in FROTHEXPERT_OPCUA_PASSWORD.",
        )
    return url


class OpcUaTable(Table):
    url: Annotated[str, AfterValidator(_server_address)]
    user: str | None = None
    password_variable: str = "FROTHEXPERT_OPCUA_PASSWORD"
    security: Annotated[Literal["sign and encrypt", "sign", "none"], _AnyCase] = "sign and encrypt"
    policy: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"] = (
        "Basic256Sha256"
    )
    server_certificate: str | None = None
    certificate: str | None = None
    private_key: str | None = None


class CsvTable(Table):
    path: str
    day_first: bool | None = None


class SiteFile(Table):
    format: int = FORMAT
    name: str = ""
    reviewed_by: str = ""
    time_zone: str = ""
    shifts: Annotated[list[time], Field(min_length=1)] = [time(6), time(18)]
    operators: OperatorsTable = Field(default_factory=lambda: OperatorsTable.model_validate({}))
    advice: AdviceTable = Field(default_factory=AdviceTable)
    looks: LooksTable = Field(default_factory=LooksTable)
    notices: NoticesTable = Field(default_factory=NoticesTable)
    opcua: OpcUaTable | None = None
    csv: CsvTable | None = None


class FeatureTable(Table):
    values: Annotated[list[Name], Field(min_length=1)]
    question: str = ""
    ordered: bool = False
    also_called: list[Name] = []
    value_aliases: dict[Name, Name] = {}
    measured_by: Name | dict[Name, dict[Name, Name]] = {}
    measured_certainty: Share = 1


class FrothTable(Table):
    types: list[Name] = []
    normal: list[Name] = []


class ImpossibleTable(Table):
    when: str
    because: Name


class VocabularyFile(Table):
    feature: dict[Name, FeatureTable] = {}
    froth: FrothTable = Field(default_factory=FrothTable)
    impossible: list[ImpossibleTable] = []


class ReadingTable(Table):
    range: Range
    unit: str = ""
    sets: Sets = {}
    good_for: Duration = 600
    notable_change: PositiveFloat | None = None
    also_called: list[Name] = []
    target: Name | None = None
    camera: Name | None = None
    network: bool = False
    tag: Name | None = None
    node: Name | None = None


class TqTable(Table):
    sets: Sets
    good_for: Duration = 120


class OutputTable(Table):
    range: Range
    sets: Annotated[Sets, Field(min_length=1)]
    unit: str = ""
    implication: Annotated[Literal["minimum", "product"], _AnyCase] = "minimum"
    aggregation: Annotated[Literal["maximum", "probabilistic sum", "sum"], _AnyCase] | None = None
    default: float | None = None


class ReadingsFile(Table):
    reading: dict[Name, ReadingTable] = {}
    tq: TqTable | None = None
    output: dict[Name, OutputTable] = {}


class LeverTable(Table):
    raising: Name | None = Field(None, alias="raise")
    lowering: Name | None = Field(None, alias="lower")
    steps: Annotated[Sets, Field(min_length=1)]
    largest_step: PositiveFloat
    wait: Duration
    position: Name | None = None
    inverted: bool = False
    percent: bool = False
    unit: str = ""
    resolution: PositiveFloat | None = None
    limits: Range | None = None
    limits_by_duty: dict[Name, Range] = {}
    cap_per_shift: PositiveFloat | None = None
    order: int = 50


class ActionTable(Table):
    urgent: bool = False
    order: int = 10
    holds: list[Name] | Literal["all"] = []


class LeversFile(Table):
    lever: dict[Name, LeverTable] = {}
    action: dict[Name, ActionTable] = {}


class CellTable(Table):
    duty: Name | None = None
    mode: Name = "running"
    ore: Name | None = None
    shares: dict[Name, Name] = {}
    limits: dict[Name, Range] = {}
    feeds: list[Name] = []
    tags: dict[Name, Name] = {}
    nodes: dict[Name, Name] = {}
    camera: Camera | None = None


class CellsFile(Table):
    duties: Annotated[list[Name], Field(min_length=1)] = ["rougher", "scavenger", "cleaner"]
    ores: list[Name] = []
    tag_values: dict[Name, Name] = {}  # "1" = "running"
    cell: dict[Name, CellTable] = {}
