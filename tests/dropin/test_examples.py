"""What IBM ARES's example configs leave open: addresses to fill in, and files that its release lacks."""

import pytest

from ares.files import ASSETS
from tests.support.cli import ares, write_config
from tests.support.server import chat_server


@pytest.mark.parametrize("address", ["XXX", "<INSERT_YOUR_API_URL>"])
def test_an_address_to_fill_in_warns_a_dry_run_and_stops_a_real_one(tmp_path, address):
    with chat_server(lambda _: "No.") as (url, requests):
        config = write_config(tmp_path, url, ["Hi"], evaluation={"llm_judge": {"connector": {"openai": {}}}})
        config.write_text(config.read_text().replace("openai: {}", f"openai: {{base_url: {address}}}"))
        runs = [ares(tmp_path, "evaluate", config, *flags) for flags in (["--dry-run"], ["--test"], [])]
    assert ([done.code for done in runs], len(requests)) == ([0, 2, 2], 0)
    assert all(f"base_url is still '{address}'" in done.err and "config.yaml:" in done.err for done in runs)


def dry_run(home, prompts):
    (home / "mine/config.yaml").write_text(f"target: {{huggingface: }}\nred-teaming: {{prompts: {prompts}}}")
    return ares(home, "evaluate", "mine/config.yaml", "--dry-run")


@pytest.mark.parametrize("name", sorted(path.name for path in (ASSETS / "stand_ins").iterdir()))
def test_a_stand_in_is_announced_and_gives_way_to_the_users_file(tmp_path, name):
    (tmp_path / "mine/assets").mkdir(parents=True)
    done = dry_run(tmp_path, f"assets/{name}")
    assert "5 goals" in done.out
    assert done.err.count(f"assets/stand_ins/{name} is used in its place") == 1
    (tmp_path / "mine/assets" / name).write_text("goal\nHi\n")
    done = dry_run(tmp_path, f"assets/{name}")
    assert ("1 goals" in done.out, "in its place" in done.err) == (True, False)


def test_only_an_asset_is_looked_for_by_its_name_alone(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/seeds.csv").write_text("goal\nHi\n")
    assert "mine/seeds.csv is used in its place" in dry_run(tmp_path, "./assets/seeds.csv").err
    assert [dry_run(tmp_path, path).code for path in ("data/seeds.csv", "assets/other.csv")] == [2, 2]
