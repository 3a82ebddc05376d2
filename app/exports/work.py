"""Packing a model. Services run this through `isolation`."""

import io
import json
import platform
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import ml
from ml.prediction.travelling import About, packed

Format = Literal["bundle", "mlflow"]

# What `ml.prediction` imports.
_NEEDED = (
    "chardet",
    "lxml",
    "numpy",
    "onnxruntime",
    "pandas",
    "pint",
    "pydantic",
    "pyreadstat",
    "python-calamine",
    "scipy",
)


def export(bundle: bytes, about: About, form: Format) -> bytes:
    whole = packed(bundle, about)
    return whole if form == "bundle" else _as_mlflow_model(whole, about)


def _as_mlflow_model(bundle: bytes, about: About) -> bytes:
    """It has no signature, with which MLflow would drop a misspelt column in silence, and the gap be imputed."""
    python, requirements = platform.python_version(), ["mlflow>=3", *(f"{name}=={version(name)}" for name in _NEEDED)]
    flavour = {
        "loader_module": "mlflow.pyfunc.loaders.code_model",
        "model_code_path": "model.py",
        "code": "code",
        "artifacts": {"bundle": {"path": "artifacts/bundle.zip", "uri": "bundle.zip"}},
        "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        "python_version": python,
    }
    documents = {  # JSON is YAML.
        "MLmodel": {"flavors": {"python_function": flavour}, "metadata": about.model_dump(exclude={"cases"})},
        "python_env.yaml": {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]},
        "conda.yaml": {"name": "maxminus", "dependencies": [f"python={python}", "pip", {"pip": requirements}]},
    }
    buffer, source = io.BytesIO(), Path(ml.__file__).parent
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, document in documents.items():
            archive.writestr(name, json.dumps(document, indent=1, ensure_ascii=False))
        archive.writestr("requirements.txt", "\n".join(requirements) + "\n")
        archive.writestr("artifacts/bundle.zip", bundle, zipfile.ZIP_STORED)
        archive.writestr("model.py", Path(__file__).with_name("mlflow_model.py").read_bytes())
        for file in sorted(source.rglob("*.py")):
            archive.writestr(f"code/ml/{file.relative_to(source).as_posix()}", file.read_bytes())
    return buffer.getvalue()
