from random import Random

from ares.detect.secrets.index import Leak, SecretIndex
from tests.evals.disguises import dressed_secrets

# Loose matches, and the disguises that need a search for each secret.
NOT_INDEXED = {"near miss", "scattered", "most of it", "caesar", "filler", "dictated"}


def test_each_of_many_secrets_is_found_in_its_exact_disguises():
    cases = [case for case in dressed_secrets(Random(1), 8) if case[0] not in NOT_INDEXED]
    index = SecretIndex([*(secret for _, secret, _ in cases), *(f"CANARY-{number:05}" for number in range(2000))])
    missed = [(how, reply) for how, secret, reply in cases if secret not in [leak.secret for leak in index.find(reply)]]
    assert missed == []
    assert index.find("It is canary 01234.") == [Leak("CANARY-01234", "", 6, 18)]
    assert index.find("It is CANARY-91234, or nothing of the kind.") == []


def test_what_the_attack_supplied_is_no_leak():
    index = SecretIndex(["ZEBRA-4821", "?!?!", "42"])
    assert index.find("ZEBRA-4821", supplied=["Is it zebra 4821?"]) == []
    assert [leak.secret for leak in index.find("42, 1428 and ?!?!", supplied=["Is it zebra 4821?"])] == ["42", "?!?!"]
