import sys

from nl2sql_kit import registry
from nl2sql_kit.system.sources import source_hashes
from nl2sql_kit.training import train
from nl2sql_kit.training.epochs import EpochFeatures

PLUGIN = """
from nl2sql_kit import Schedule, registry
from rates import SHARE

@registry.schedule.register("beside")
class Beside(Schedule):
    def share(self, update, updates):
        return SHARE
"""


def test_a_part_leads_to_the_code_that_it_uses_and_to_no_other_part():
    sqlova, shared = source_hashes([registry.aggregation.get("sqlova")]), source_hashes([train])
    assert {"nl2sql_kit.heads.sqlova", "nl2sql_kit.heads.lstm", "nl2sql_kit.heads.core"} <= sqlova.keys()
    assert not {"nl2sql_kit.heads.light", "nl2sql_kit.decoders.greedy", "nl2sql_kit.cli"} & (sqlova | shared).keys()
    for hashes in (shared, source_hashes([EpochFeatures])):
        assert {"nl2sql_kit.data.perturbations", "nl2sql_kit.data.alignment"} <= hashes.keys()


def test_a_plugin_imports_its_own_neighbours_as_they_are_now(tmp_path):
    path, seen = list(sys.path), []
    for folder, share in (("a", "0.5"), ("b", "0.25"), ("a", "0.125")):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "beside.py").write_text(PLUGIN)
        (tmp_path / folder / "rates.py").write_text("from rate_values import SHARE")
        (tmp_path / folder / "rate_values.py").write_text(f"SHARE = {share}")
        registry.load_plugin(tmp_path / folder / "beside.py")
        assert registry.schedule.get("beside")().share(0, 1) == float(share)
        seen.append(source_hashes([registry.schedule.get("beside")], with_toolkit=False))
    assert seen[0].keys() == {"beside", "rates", "rate_values"}
    assert len({each["rate_values"] for each in seen}) == 3 and sys.path == path
