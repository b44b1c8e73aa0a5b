import pytest

from geospiza.evaluation.commands.programs import batch_line
from geospiza.evaluation.errors import CommandError, describe_exit


def test_a_batch_file_gets_quotes_only_where_its_shell_needs_them():
    line = batch_line([r"C:\R&D\run.bat", "job=a", "5%", "a b", "x>y", ""])
    assert line == r'"C:\R&D\run.bat" job=a 5% "a b" "x>y" ""'


@pytest.mark.parametrize("word", ['a"&b', "%PATH%", "%PATH:~1%", "a\nb"])
def test_what_no_quotes_protect_is_refused(word):
    with pytest.raises(CommandError, match="would take it for code"):
        batch_line(["run.bat", word])


def test_a_crash_on_windows_is_named():
    assert describe_exit(3221225477) == "crashed with status 0xC0000005 (access violation)"
