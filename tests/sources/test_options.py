from datetime import date

import pytest
from click.testing import CliRunner

from tadcli.cli.collect import command
from tadcli.errors import TadError
from tadcli.sources.collect import collect
from tadcli.sources.layout import Layout


def test_keyword_arguments_are_named_as_the_flags_are(tmp_path):
    path = tmp_path / "posts.csv"
    path.write_text(
        "Said,Kind,date,lang,area\n"
        "@ann one,0,2021-03-02,en,north\nRT @a: two,0,2021-03-02,en,south\n"
        "three,1,2021-01-01,en,east\nvier,1,2021-03-02,de,west\n"
    )
    options = {"since": date(2021, 3, 1), "lang": "en,fr", "retweets": False, "keep": "area"}
    options |= {"text": 1, "relabel": {0: "calm"}, "anonymise": False}
    (record,) = collect(path, layout=Layout(text="area", label="kind"), **options)
    assert (record["text"], record["label"], record["area"]) == ("@ann one", "calm", "north")


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"labels": "x"}, 'no option "labels"'),
        ({"since": "03/04/2021"}, "`since=`: .* YYYY-MM-DD"),
        ({"limit": 0}, "`limit=`: give a whole number"),
        ({"relabel": "a"}, "OLD=NEW"),
        ({"encoding": "base64"}, "no encoding"),
        ({"mastodon_public": True}, "files or one live source"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_read(options, problem):
    with pytest.raises(TadError, match=problem):
        collect("no such file", **options)


def test_the_command_line_names_its_flags():
    result = CliRunner().invoke(command, ["--since", "2022-01-01", "--until", "2021-01-01"])
    assert result.exit_code == 2
    assert "--since must be earlier than --until" in result.stderr
