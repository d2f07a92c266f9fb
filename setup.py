from setuptools import find_packages, setup

FOLDERS = ["corpus", "kb", "model", "transforms", "pipeline"]
PACKAGES = find_packages(include=[*FOLDERS, *(f"{folder}.*" for folder in FOLDERS)])
HAS_XGBOOST_CPU = 'sys_platform != "darwin"'

setup(
    name="tablelink",
    version="0.1.0",
    description="Link the cells of web tables to a knowledge base, on Apache Beam",
    python_requires=">=3.11",
    # `tablelink` is a namespace package, so nothing named `model` or `pipeline` is installed.
    package_dir={f"tablelink.{folder}": folder for folder in FOLDERS},
    packages=[f"tablelink.{package}" for package in PACKAGES],
    package_data={"": ["py.typed", "shipped/*", "shipped/*/*", "*.html", "*.css", "*.js"]},
    entry_points={"console_scripts": ["tablelink = tablelink.pipeline.cli:main"]},
    install_requires=[
        "apache-beam>=2.76,<3",
        "chardet>=7",
        "filelock>=3.13",
        "fsspec>=2025.1",
        "huggingface-hub>=1",
        "isal>=1.7",
        "lxml>=6",
        "mwparserfromhell>=0.7",
        "numba>=0.61",
        "numpy>=2",
        "orjson>=3.10",
        "platformdirs>=4",
        "pyarrow>=21",
        "pyoxigraph>=0.5",
        "python-calamine>=0.12",
        "rapidfuzz>=3.9",
        "safetensors>=0.5",
        "scipy>=1.13",
        "tokenizers>=1,<2",
        "torch>=2.6",
        "tqdm>=4.66",
        "w3lib>=2.6",
        "warcio>=1.7.5",
        f"xgboost-cpu>=3.1; {HAS_XGBOOST_CPU}",
        'xgboost>=3.1; sys_platform == "darwin"',
        "xxhash>=3",
        "zstandard>=0.23",
    ],
    extras_require={
        "s3": ["s3fs"],
        "gcs": ["gcsfs"],
        "dataflow": ["apache-beam[gcp]", "gcsfs"],
        "test": ["html5lib", "hypothesis", "openpyxl", "pandas", "pytest"],
        "lint": ["build", "lxml-stubs", "mypy", "ruff", "types-tqdm"],
    },
)
