"""Whether a config is JSON or YAML, and its text in either."""

import json

from lakelore.standardize.errors import ConfigTypeOrVersionError


def config_format(config_type: str, config_version: str, file_name: str = "") -> str:
    """Returns `json` or `yaml`. A file name that ends in .yaml or .yml overrides `config_type`."""
    kind = str(config_type).lower().replace("yml", "yaml")
    if kind not in ("json", "yaml"):
        raise ConfigTypeOrVersionError(f"The config type {config_type} is not supported. Use json or yaml.")
    if config_version != "v0":
        raise ConfigTypeOrVersionError(f"The config version {config_version} is not supported. Use v0.")
    return "yaml" if file_name.lower().endswith((".yaml", ".yml")) else kind


def dump(data: object, kind: str) -> str:
    if kind == "json":
        return json.dumps(data, indent=2, ensure_ascii=False)
    import yaml

    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=120).rstrip()
