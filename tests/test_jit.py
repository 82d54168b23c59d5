import shutil
import subprocess
import sys

from nextfix import jit

CALLER = """
from callee import answer
from jit import compiled

@compiled
def ask():
    return answer()

print(ask(), sum(ask.stats.cache_hits.values()))
"""


def test_cached_code_is_reused_until_a_file_that_it_calls_changes(tmp_path):
    shutil.copy(jit.__file__, tmp_path)
    (tmp_path / "caller.py").write_text(CALLER)

    def answer_and_cache_hits(answer):
        callee = f"from jit import compiled\n@compiled\ndef answer():\n    return {answer}\n"
        (tmp_path / "callee.py").write_text(callee)
        return subprocess.check_output([sys.executable, tmp_path / "caller.py"], text=True).split()

    assert [answer_and_cache_hits(n) for n in (1, 1, 22)] == [["1", "0"], ["1", "1"], ["22", "0"]]
