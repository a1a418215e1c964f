"""All of screening.toml."""

import difflib
from pathlib import Path
from typing import Any, Self, TypeVar, get_args

from pydantic import BaseModel, ValidationError, model_validator
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from screening.errors import UsageError
from screening.settings.analysis import ModelSettings, ReferralSettings
from screening.settings.cluster import ClusterSettings
from screening.settings.hl7 import Hl7Settings
from screening.settings.job import DatabaseSettings, MonitoringSettings, RetentionSettings, RunSettings, SendSettings
from screening.settings.mail import MailSettings
from screening.settings.pacs import PacsSettings, SelectSettings
from screening.settings.report import ReportSettings
from screening.settings.review import ReviewSettings
from screening.settings.section import Section
from screening.settings.toml_file import read_toml

Table = TypeVar("Table", bound=BaseModel)


class Settings(Section):
    data_dir: Path
    reports_dir: Path
    """By default `reports` inside `data_dir`."""
    pacs: PacsSettings
    select: SelectSettings = SelectSettings()
    send: SendSettings = SendSettings()
    hl7: Hl7Settings | None = None
    mail: MailSettings | None = None
    model: ModelSettings = ModelSettings()
    referral: ReferralSettings = ReferralSettings()
    report: ReportSettings = ReportSettings()
    review: ReviewSettings = ReviewSettings()
    run: RunSettings = RunSettings()
    cluster: ClusterSettings = ClusterSettings()
    database: DatabaseSettings = DatabaseSettings()
    retention: RetentionSettings = RetentionSettings()
    monitoring: MonitoringSettings = MonitoringSettings()

    @model_validator(mode="before")
    @classmethod
    def _default_folders(cls, values: dict[str, Any]) -> dict[str, Any]:
        values = {"data_dir": "site", **values}
        return {"reports_dir": Path(str(values["data_dir"]), "reports"), **values}

    @model_validator(mode="after")
    def _retention_outlasts_the_look_back(self) -> Self:
        reach = max(self.run.sweep_days, self.run.overlap_days)
        if self.retention.days is not None and self.retention.days <= reach:
            raise ValueError(
                f"retention.days must exceed run.sweep_days and run.overlap_days ({reach}), "
                "or deleted studies would be screened again"
            )
        return self

    @model_validator(mode="after")
    def _results_have_somewhere_to_go(self) -> Self:
        if self.send.kinds and self.pacs.protocol == "folder" and self.pacs.send_folder is None:
            raise ValueError("with a folder as the archive, [send] needs pacs.send_folder")
        return self

    @property
    def metrics_file(self) -> Path:
        return self.monitoring.metrics_file or self.data_dir / "screening.prom"

    def with_model(self, folder: Path | None, device: str | None) -> Self:
        """Apply `--model` and `--device`."""
        model = ModelSettings(dir=folder.absolute() if folder else self.model.dir, device=device or self.model.device)
        return self.model_copy(update={"model": model})


class _WithEnvironment(BaseSettings, Settings):
    """SCREENING_DATABASE__URL overrides `[database] url`, and likewise for every key."""

    model_config = SettingsConfigDict(env_prefix="SCREENING_", env_nested_delimiter="__", env_ignore_empty=True)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_settings(path: Path) -> Settings:
    """Read a settings file and the environment. Relative paths are taken from the file's folder."""
    if not path.exists():
        raise UsageError(f"There is no {path}. Write one with `screening init`, or name one with --config.")
    return parse_settings(read_toml(path), path)


def parse_settings(values: dict[str, Any], path: Path) -> Settings:
    """Check the contents of the settings file at `path`."""
    # BaseSettings would take such a key as one of its own options.
    if private := [key for key in values if key.startswith("_")]:
        raise UsageError(f"{path} has wrong settings:\n  {private[0]}: unknown key")
    try:
        settings = _WithEnvironment(**values)
    except ValidationError as error:
        raise UsageError("\n  ".join([f"{path} has wrong settings:", *map(_explain, error.errors())])) from None
    except SettingsError as error:
        raise UsageError(f"A SCREENING_ variable in the environment is wrong: {error}.") from None
    return _anchor(settings, path.absolute().parent)


def _explain(error: ErrorDetails) -> str:
    """One line that names the key and never its value, which may be a secret."""
    names = [str(part) for part in error["loc"]]
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        close = difflib.get_close_matches(names[-1], _keys_of(Settings, names[:-1]), n=1)
        message = f"unknown key; did you mean {close[0]}?" if close else "unknown key"
    return f"{'.'.join(names)}: {message}" if names else message


def _keys_of(table: Any, path: list[str]) -> list[str]:
    """The keys of the table that is found by following `path` from `table`, optional tables included."""
    models = (each for each in (table, *get_args(table)) if hasattr(each, "model_fields"))
    fields: dict[str, Any] = next((model.model_fields for model in models), {})
    if not path:
        return [*fields]
    return _keys_of(fields[path[0]].annotation, path[1:]) if path[0] in fields else []


def _anchor(table: Table, folder: Path) -> Table:
    def anchored(value: Any) -> Any:
        if isinstance(value, Path):
            return folder / value.expanduser()
        if isinstance(value, tuple):
            return tuple(map(anchored, value))
        return _anchor(value, folder) if isinstance(value, BaseModel) else value

    return table.model_copy(update={name: anchored(value) for name, value in table})
