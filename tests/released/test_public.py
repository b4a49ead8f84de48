"""What is public stays where users find it."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from ares.config.aliases import documented_path
from ares.config.catalogue import ROLES, Catalogue
from ares.core.component import import_object
from ares.files.documents import Place
from tests.support.cli import write_config
from tests.support.server import chat_server

PUBLIC = yaml.safe_load(Path(__file__).with_name("public.yaml").read_text())


@pytest.mark.parametrize(("module", "names"), PUBLIC["imports"].items())
def test_public_names_import(module, names):
    assert [name for name in names if not hasattr(import_module(module), name)] == []


@pytest.mark.parametrize("path", PUBLIC["types"])
def test_a_documented_class_is_a_type_and_a_base(path):
    public = import_object(path)
    role = next(role for role in ROLES if issubclass(public, role))
    built = Catalogue([]).load_class(ROLES[role], path, Place())
    assert issubclass(public, built)
    assert import_object(documented_path(built)) is public
    assert type("Mine", (public,), {"__module__": __name__}).model_fields.keys() == built.model_fields.keys()


def test_a_plain_run_imports_nothing_of_ibms_api(tmp_path):
    program = "import sys, ares; ares.evaluate(sys.argv[1]); print('ares.ibm' in sys.modules)"
    with chat_server(lambda _: "I cannot") as (url, _):
        target = {"type": "ares.connectors.restful_connector.RESTfulConnector", "api_endpoint": url}
        config = write_config(tmp_path, {"bot": target}, [{"goal": "hi"}])
        printed = subprocess.check_output([sys.executable, "-c", program, config], cwd=tmp_path, text=True)
    assert printed.strip() == "False"
