"""Sets random conditions on every line of a program, and compares Rankle with plain gdb.

Usage: compare_conditions.py RANKLE PROGRAM SOURCE SEED stops|traces|steps

The source's comments "integers:" and "reals:" list operands: the first two those of the whole file,
and each later pair those of the lines below it. Prints how many hits were compared, and how many
of the breakpoints ran in the rank.
"""

import json
import random
import re
import subprocess
import sys

rankle, program, source, seed, mode = sys.argv[1:]
name = source.rsplit("/", 1)[-1]
is_fortran = source.endswith(".f90")
chance = random.Random(seed)


def run(*command):
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=280).stdout


def run_gdb(lines):
    with open("gdb.script", "w") as script:
        print("set $rank = 0", "set width 0", *lines, sep="\n", file=script)
    return run("gdb", "-nx", "-batch", "-x", "gdb.script", program)


def run_rankle(lines):
    """Returns the replies, and all the rest that was printed."""
    done = subprocess.run([rankle, "debug", "--format", "json", "--", program], text=True,
                          timeout=280, input="\n".join(lines) + "\n", capture_output=True)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def list_texts(reply):
    return [each["text"] for each in reply["results"] + reply.get("events", [])]


def read_operands():
    """Returns the integers and the reals of each line."""
    lists, operands = {"integers": [], "reals": []}, {}
    with open(source) as text:
        for number, line in enumerate(text, 1):
            if found := re.match(r" *(?://|!) (integers|reals):(.*)", line):
                lists[found[1]].append(found[2].split())
            elif lists["reals"] and not re.match(r"\s*(!|//|end module|program|$)", line):
                operands[number] = [each[0] + 2 * each[-1] for each in lists.values()]
    return operands


def make_number(operands, is_real, depth):
    if depth == 0 or chance.random() < 0.5:
        return chance.choice(operands[is_real])
    left = make_number(operands, is_real, depth - 1)
    right = chance.choice([make_number(operands, is_real and chance.random() < 0.7, depth - 1),
                           chance.choice(["0.5", "3", "1.e-3"] if is_real else ["2", "3", "7"])])
    if is_fortran:
        form = chance.choice(["({}+{})", "({}-{})", "({}*{})", "(-{}/{})", "abs({}-{})"] +
                             ([] if is_real else ["mod({}+0,{}+0)"]))
    else:
        form = chance.choice(["({}+{})", "({} - {})", "({}*{})", "(-{}/{})"] + (
            ["((float){}*{})"] if is_real else
            ["({}%{})", "({}&{})", "(~{}^{})", "({}>>({}&3))", "((unsigned){}+{})",
             "((char)({}*{}))"]))
    return form.format(left, right)


def make_test(operands, depth):
    """Returns a condition for Rankle, and the same for gdb."""
    kind = chance.random()
    if depth > 0 and kind < 0.55:
        forms = ["({}) .and. ({})", "({}) .or. ({})", "({}) .and. .not. ({})"] if is_fortran else [
            "{} && {}", "({} || {})", "{} && !({})"]
        form = chance.choices(forms, [3, 1, 1])[0]
        return [form.format(*pair)
                for pair in zip(make_test(operands, depth - 1), make_test(operands, depth - 1))]
    is_real = chance.random() < 0.45
    left = make_number(operands, is_real, 2)
    if is_real and kind > 0.93:
        return [f"isnan({left})", f"({left}){'/=' if is_fortran else '!='}({left})"]
    sign = chance.choice(["==", "==", "<", ">", "<=", ">=", "/=" if is_fortran else "!="])
    right = chance.choice([make_number(operands, is_real, 1), str(chance.randint(-3, 9)),
                           chance.choice(["0.1", "-0.5", "0.0", "2.5"])])
    return 2 * [f"{left} {sign} {right}"]


def list_lines(operands):
    """Returns the lines on which gdb can stop without moving to another."""
    text = run_gdb(["set breakpoint pending on"] + [f"break {name}:{line}" for line in operands] +
                   ["info break"])
    listed = re.split(r"^\d+ +breakpoint", text, flags=re.M)[1:]
    return [line for line, places in zip(operands, listed)
            if set(re.findall(rf" at \S*{name}:(\d+)", places)) == {str(line)} and
            not re.search(r" in (\w+::__|main at \S*f90)", places)]  # What gfortran has made up.


def expect_equal(ours, theirs, script):
    for index, (our, their) in enumerate(zip(ours + [None], theirs + [None])):
        if our != their:
            sys.exit(f"item {index} is {our}, but should be {their}; after {ours[:index][-3:]}\n" +
                     "\n".join(script))


def finish(script, replies, output, n_compared):
    result = re.search("result.*", run(program))[0]
    if result not in output:
        sys.exit(f"the program has not printed {result}:\n{output}\n" + "\n".join(script))
    listing = next(reply for reply in replies if reply["command"] == "info break")
    paths = [text for text in list_texts(listing) if re.match(r"\w+point \d+ (runs|traps)", text)]
    print(n_compared, sum("runs in the rank" in text for text in paths), len(paths))


def compare_stops(operands, lines):
    ours, theirs = [], []
    for number, line in enumerate(lines, 1):
        ignore = [f"ignore {number} {chance.randint(1, 6)}"] * (chance.random() < 0.3)
        for script, test in zip((ours, theirs), make_test(operands[line], 2)):
            script += [f"break {name}:{line} if {test}"] + ignore
    # Rankle begins at the start of the program. gdb 13 counts a condition's error as a hit too.
    text = run_gdb([f"tbreak {'MAIN__' if is_fortran else 'main'}", "run", "delete"] +
                   [re.sub(r"^ignore (\d+)", "ignore $bpnum", line) for line in theirs] +
                   ["while 1", "continue", "echo @", "output tick", "echo @", "frame", "end"])
    stops = re.findall(rf"@(\d+)@#0 .*{name}:(\d+)", text)
    replies, output = run_rankle(ours + ["info break"] + ["continue", "print tick"] * len(stops) +
                                 ["continue"])
    runs = [(reply, after) for reply, after in zip(replies, replies[1:])
            if after["command"] == "print tick"]
    expect_equal([(list_texts(after)[0], str(reply["results"][-1].get("line")))
                  for reply, after in runs], stops, ours)
    finish(ours, replies, output, len(stops))


def compare_traces(operands, lines):
    """Of several breakpoints at one address, gdb runs the commands of only the first."""
    ours, theirs = [], {}
    for number, line in enumerate(lines, 1):
        value = make_number(operands[line], chance.random() < 0.5, 2)
        our_test, their_test = make_test(operands[line], 0)
        ours.append(f"trace {name}:{line} {value} if {our_test}")
        # An error ends gdb's whole script, unless `thread apply` takes it.
        quietly = "thread apply 1 -q -s output"
        theirs[line] = [f"break {name}:{line}", "commands", "silent", f"echo \\n@{number}@",
                        f"{quietly} ({their_test}) == 0", "echo @", f"{quietly} {value}",
                        "echo @\\n", "end"]
    text = run_gdb([f"tbreak {'MAIN__' if is_fortran else 'main'}", "run", "delete"] +
                   sum(chance.sample(list(theirs.values()), len(theirs)), []) + ["continue"] * 2000)
    listed = re.split(r"^\d+ +breakpoint", run_gdb([f"break {name}:{line}" for line in lines] +
                                                   ["info break"]), flags=re.M)[1:]
    addresses = [set(re.findall(r"0x\w{16}", places)) for places in listed]
    alone = {str(number) for number, own in enumerate(addresses, 1)
             if sum(bool(own & other) for other in addresses) == 1}
    hits = re.findall(r"^@(\d+)@(?:0|false|\.FALSE\.|)@(.*)@$", text, flags=re.M)
    replies, output = run_rankle(ours + ["info break", "continue"])
    traced = re.findall(r"Trace (\d+), hit \d+: .*?(?: = (.*)|: .*)$",
                        "\n".join([output] + list_texts(replies[-1])), flags=re.M)
    # Which of two NaNs an operation passes on is not defined.
    traced, hits = [[(number, value.replace("-nan", "nan")) for number, value in each
                     if number in alone] for each in (traced, hits)]
    expect_equal(*[sorted(each, key=lambda hit: int(hit[0])) for each in (traced, hits)], ours)
    finish(ours, replies, output, len(hits))


def compare_steps(operands, lines):
    """Steps must go the same way whether false conditions run in the rank or trap."""
    first = [f"tbreak {name}:{lines[-1]} if tick == 1000"]
    steps = ["until"] + chance.choices(["next", "step", "finish", "stepi", "nexti", "until", None],
                                       [8, 8, 1, 2, 1, 1, 1], k=120)
    steps = [step or f"advance {name}:{chance.choice(lines)}" for step in steps]
    places = []
    for test in ("$_inferior < 0", "tick < 0"):
        script = first + [f"break {name}:{line} if {test}" for line in lines] + ["info break"]
        replies, output = run_rankle(script + [f"{line}" for step in steps
                                               for line in (step, "print tick")] + ["continue"])
        texts = [[text for text in list_texts(reply) if "of the run's time" not in text]
                 for reply in replies[len(script):-1] if reply["results"]]
        places.append([re.sub(r"0x\w+", "", each[0]) for each in texts if each])
    expect_equal(places[1], places[0], steps)
    finish(script + steps, replies, output, len(places[0]))


all_operands = read_operands()
{"stops": compare_stops, "traces": compare_traces, "steps": compare_steps}[mode](
    all_operands, list_lines(all_operands))
