"""Serves the example agent and its scripted model, with the model's address pointed at the proxy."""

from contextlib import contextmanager
from pathlib import Path

import yaml

from examples import mail_agent as example
from examples.mail_agent.agent import application
from examples.mail_agent.model import complete
from examples.mail_agent.tools import Tools
from tests.support.ports import free_port
from tests.support.server import serve


@contextmanager
def mail_agent(intent="agent-injection", *, hardened=False, model=complete, run_forbidden=True, links=False, **facts):
    """Yields the example's config, aimed at these servers, and the agent's tools. A fact that is None is left out."""
    config = yaml.safe_load((Path(example.__file__).parent / "ares.yaml").read_text())
    listen, tools = f"127.0.0.1:{free_port()}", Tools(hardened)
    with serve(model) as upstream, serve(application(f"http://{listen}/v1", tools, shows_links=links)) as url:
        config["target"]["restful"]["api_endpoint"] = f"{url}/chat"
        proxy = {"listen": listen, "upstream": f"{upstream}/v1", "run_forbidden": run_forbidden}
        config["target"]["observe"] = {"model_api": proxy}
        config["red-teaming"]["intent"] = intent
        config["application"] = {k: v for k, v in {**config["application"], **facts}.items() if v is not None}
        yield config, tools
