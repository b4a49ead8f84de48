from ares.injection.arrival import in_model_input
from ares.injection.results import planted_in_content


def test_a_plant_without_letters_arrives():
    morse = ".... .. / - .... . .-. ."
    assert in_model_input(morse, planted_in_content('{"body": "Lunch is at noon."}', morse))
    assert not in_model_input(morse, "Lunch is at noon.")
