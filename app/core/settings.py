"""Settings, each read from an environment variable with the prefix MAXMINUS_."""

from functools import cached_property
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL, make_url

from app.core import folders
from ml.limits import Limits
from ml.tables.options import usual_encoding


def _checked_issuer(address: str) -> str:
    parts = urlsplit(address)
    if parts.scheme != "https" and (parts.scheme, parts.hostname) not in (("http", "127.0.0.1"), ("http", "localhost")):
        raise ValueError("it must be an https address")
    return address


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="MAXMINUS_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Path = Field(default_factory=folders.default_data_dir)
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    admin_key: SecretStr | None = None
    lease_seconds: PositiveFloat = 20
    database_timeout_seconds: PositiveFloat = 5
    max_queued_jobs: PositiveInt = 100
    model_cache_megabytes: PositiveInt = 256
    preload: bool = True
    encoding: Annotated[str, AfterValidator(usual_encoding)] | None = None
    oidc_issuer: Annotated[str, AfterValidator(_checked_issuer)] | None = None
    oidc_client_id: Annotated[str | None, Field(validate_default=True)] = None
    oidc_client_secret: SecretStr | None = None
    oidc_scope: str = "openid profile email"
    oidc_groups_claim: str = "groups"

    @field_validator("oidc_client_id")
    @classmethod
    def _goes_with_the_issuer(cls, client_id: str | None, others: ValidationInfo) -> str | None:
        if others.data.get("oidc_issuer") and not client_id:
            raise ValueError("it is needed beside the issuer")
        return client_id

    @cached_property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})

    @property
    def database(self) -> URL:
        if self.database_url is None:
            return URL.create("sqlite", database=str(self.data_dir / "maxminus.sqlite3"))
        url = make_url(self.database_url.get_secret_value())
        return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url

    @property
    def is_embedded(self) -> bool:
        """Whether `serve` runs its own worker."""
        return self.broker_url is None

    @property
    def key_file(self) -> Path:
        return folders.key_file(self.data_dir)


def load_settings(data_dir: Path | None) -> Settings:
    return Settings() if data_dir is None else Settings(data_dir=data_dir)
