#!/usr/bin/env python3
"""Usage: help_pages.py CONTROLLER AGENT OUTPUT

Turns the programs' own --help into a manual page or a bash completion, so that neither can drift
from it. OUTPUT's name says which: orderstorm.1, orderstorm-run.1, or orderstorm for the completion.
"""
import re
import subprocess
import sys
from pathlib import Path

ENTRY = re.compile(r"^ {2,6}(\S.*?)(?: {2,}|\n {28})(.*(?:\n {17,}.*)*)", re.MULTILINE)


def output_of(command: list[str], option: str = "--help") -> str:
    return subprocess.run([*command, option], check=True, capture_output=True, text=True,
                          timeout=60).stdout


def sections_of(help_text: str) -> dict[str, str]:
    """By heading; the usage line and the description come under the empty one."""
    parts = re.split(r"^([A-Z][\w ]*):\n", help_text, flags=re.MULTILINE)
    sections = {"": parts[0]}
    for heading, body in zip(parts[1::2], parts[2::2]):
        sections[heading] = sections.get(heading, "") + body
    return sections


def entries_of(body: str) -> list[tuple[str, str]]:
    return [(term, " ".join(meaning.split())) for term, meaning in ENTRY.findall(body)]


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def manual_page(name: str, command: list[str], summary: str, others: list[str]) -> str:
    sections = sections_of(output_of(command))
    usage, *paragraphs = sections.pop("").strip().split("\n\n")
    version = output_of(command[:1], "--version").split()[1]
    lines = [f'.TH {name.upper()} 1 "" "orderstorm {version}"', ".nh", ".ad l", ".SH NAME",
             f"{name} \\- {summary}", ".SH SYNOPSIS", roff(usage.removeprefix("Usage: ")),
             ".SH DESCRIPTION", "\n.PP\n".join(roff(" ".join(text.split())) for text in paragraphs)]
    for heading, body in sections.items():
        lines.append(f".SH {heading.upper()}")
        if heading == "Examples":
            lines.append("\n.PP\n".join(roff(line.strip()) for line in body.splitlines()))
        else:
            lines += [f".TP\n\\fB{roff(term)}\\fR\n{roff(meaning)}"
                      for term, meaning in entries_of(body)]
    lines += [".SH SEE ALSO", ",\n".join(f"\\fB{roff(other)}\\fR(1)" for other in others)]
    return "\n".join(lines) + "\n"


def completion_cases(word: str, command: list[str]) -> list[str]:
    """Branches on "COMMAND PREVIOUS-WORD CURRENT-WORD". Without words, bash offers file names."""
    options, cases = [], []
    for term, meaning in entries_of(output_of(command).partition("\nExamples:")[0]):
        if found := re.search(r"(--[\w-]+)( \S+)?$", term):
            options.append(found[1])
            if choices := re.search(r"\[([\w-]+(?: \| [\w-]+)+)\]", meaning):
                cases.append(f"'{word} {found[1]} '*) words='{choices[1].replace(' | ', ' ')}' ;;")
    return [*cases, f"'{word} '*' -'*) words='{' '.join(options)}' ;;"]


def completion(name: str, commands: dict[str, list[str]]) -> str:
    function = "_" + name.replace("-", "_")
    has_commands = "" not in commands
    cases = [case for word, command in commands.items() for case in completion_cases(word, command)]
    return "\n".join([
        f"{function}() {{",
        "    local words= command=" + ("${COMP_WORDS[1]}" if has_commands else ""),
        '    case "$command $3 $2" in', *(f"    {case}" for case in cases), "    esac",
        *([f"    [ \"$COMP_CWORD\" != 1 ] || words='{' '.join(commands)} --help --version'"]
          if has_commands else []),
        '    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")',
        "}",
        f"complete -o default -F {function} {name}", ""])


def page(controller: str, agent: str, name: str) -> str:
    summaries = dict(entries_of(sections_of(output_of([controller]))["Commands"]))
    stem = name.removesuffix(".1")
    if name == "orderstorm":
        return completion(name, {word: [controller, word] for word in summaries})
    if name == "orderstorm-agent":
        return completion(name, {"": [agent]})
    if stem == "orderstorm":
        return manual_page(stem, [controller], "distributed benchmark harness for PostgreSQL",
                           [f"orderstorm-{word}" for word in (*summaries, "agent")])
    if stem == "orderstorm-agent":
        return manual_page(stem, [agent], "drive a database for an orderstorm controller",
                           ["orderstorm"])
    word = stem.removeprefix("orderstorm-")
    return manual_page(stem, [controller, word], summaries[word], ["orderstorm"])


if __name__ == "__main__":
    output = Path(sys.argv[3])
    programs = [str(Path(path).resolve()) for path in sys.argv[1:3]]
    output.write_text(page(programs[0], programs[1], output.name))
