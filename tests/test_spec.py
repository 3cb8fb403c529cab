"""Specs, presets and neat-python config files."""

import neat
import pytest
from support import plain_interface

from evolane.errors import InputError
from evolane.spec.load import load_run_spec, presets
from evolane.spec.neat import NUMBER_GENES, SECTIONS
from evolane_evolver.neat_population import library_config

GENES = "".join(
    f"{gene}_init_mean = 0.1\n{gene}_init_stdev = 0.7\n"
    f"{gene}_max_value = 9\n{gene}_min_value = -9\n"
    f"{gene}_mutate_power = 0.4\n{gene}_mutate_rate = 0.6\n{gene}_replace_rate = 0.1\n"
    for gene in NUMBER_GENES
)
CONFIG = f"""# A file as someone kept it from an earlier project.
[NEAT]
fitness_criterion = mean
fitness_threshold = 250
pop_size = 30
reset_on_extinction = 0
no_fitness_termination = False
seed = 5

[DefaultGenome]
num_inputs = 24
num_outputs = 4
num_hidden = 1
feed_forward = True
initial_connection = partial_direct 0.5
activation_default = clamped
activation_options = clamped relu
activation_mutate_rate = 0.1
aggregation_options = sum
aggregation_mutate_rate = 0
compatibility_disjoint_coefficient = 1.0
compatibility_weight_coefficient = 0.6
conn_add_prob = 0.3
conn_delete_prob = 0.2
node_add_prob = 0.2
node_delete_prob = 0.1
enabled_default = True
enabled_mutate_rate = 0.01
some_old_key = 3
{GENES}
[DefaultSpeciesSet]
compatibility_threshold = 3.0

[DefaultStagnation]
max_stagnation = 20

[DefaultReproduction]
elitism = 1
"""


def load_config(tmp_path, text, *settings):
    (tmp_path / "config").write_bytes(text.encode())
    return load_run_spec("walker-neat", [f"neat.config={tmp_path / 'config'}", *settings])


@pytest.mark.parametrize("name", presets())
def test_a_presets_full_spec_means_the_same_as_the_preset(tmp_path, name):
    spec = load_run_spec(name)
    (tmp_path / "spec.toml").write_text(spec.to_toml())
    assert load_run_spec(str(tmp_path / "spec.toml")) == spec
    assert spec.name == name


def test_file_builds_on_a_preset_and_settings_build_on_the_file(tmp_path):
    text = '\ufeffpreset = "walker-pixels"\r\nencoder = "mine.onnx"\r\n[stop]\r\nminutes = 3\r\n'
    (tmp_path / "My Trial.TOML").write_bytes(text.encode())
    spec = load_run_spec(str(tmp_path / "My Trial.TOML"), ["task.reward = 'sparse'", "name=7"])
    assert (spec.name, spec.stop.minutes, spec.task.input, spec.task.reward) == (
        "7",
        3,
        "encoder",
        "sparse",
    )
    assert spec.encoder == str(tmp_path / "mine.onnx")


def test_config_file_gives_the_settings_that_neat_python_reads(tmp_path):
    spec = load_config(tmp_path, CONFIG)
    kinds = (
        neat.DefaultGenome,
        neat.DefaultReproduction,
        neat.DefaultSpeciesSet,
        neat.DefaultStagnation,
    )
    theirs, ours = (
        neat.Config(*kinds, str(tmp_path / "config")),
        library_config(spec.neat, plain_interface(24)),
    )
    for part in ("genome_config", "species_set_config", "stagnation_config", "reproduction_config"):
        for parameter in getattr(theirs, part)._params:
            values = [str(getattr(getattr(each, part), parameter.name)) for each in (ours, theirs)]
            assert values[0].lower() == values[1].lower(), parameter.name
    for name in SECTIONS["NEAT"]:
        assert getattr(spec if name == "seed" else spec.neat, name) == getattr(theirs, name)
    assert (spec.neat.target_species, spec.neat.final_mutation_share) == (0, 1)
    assert spec.evolution.scouts == 0


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CONFIG.replace("\n", "\r\n"),
        CONFIG.replace("DefaultGenome", "WalkerGenome") + "\n[Notes]\nanything = goes\n",
        CONFIG.replace("no_fitness_termination = False\n", ""),
        CONFIG.replace("pop_size = 30", "POP_SIZE: 30  # small"),
        CONFIG.replace("clamped relu", "clamped   relu"),
    ],
)
def test_config_file_as_people_save_it_means_the_same(tmp_path, text):
    assert load_config(tmp_path, text) == load_config(tmp_path, CONFIG)


def test_setting_overrides_the_config_file(tmp_path):
    assert load_config(tmp_path, CONFIG, "neat.pop_size=50").neat.pop_size == 50


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("elitism = 1", "elitism = many", r"\[DefaultReproduction\]: neat.elitism is 'many'"),
        (
            "max_stagnation",
            "max_stagnaton",
            r"\[DefaultStagnation\] .* did you mean max_stagnation",
        ),
        ("clamped relu", "clamped rellu", r"\[DefaultGenome\]: .* did you mean relu"),
        ("conn_add_prob = 0.3", "conn_add_prob = 0,3", r"\[DefaultGenome\]: neat.conn_add_prob"),
        ("[NEAT]\n", "", "no section headers"),
        ("num_inputs = 24", "", "genome section"),
    ],
)
def test_config_error_names_the_section(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load_config(tmp_path, CONFIG.replace(old, new))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("task.rewrad=sparse", "did you mean task.reward"),
        ("pop_size=10", "did you mean neat.pop_size"),
        ("task.reward=rich", "'dense' or 'sparse'"),
        ("neat.pop_size=1", "greater than or equal to 2"),
        ("stop.minutes=nan", "stop.minutes"),
        ("stop.target=nan", "stop.target"),
        ("task=3", "should be a table"),
        ("seed", "key=value"),
        ("neat.initial_connection=partial", "partial_direct 0.5"),
        ("neat.weight_min_value=99", "above neat.weight_max_value"),
        ("neat.config=missing", "cannot read missing"),
    ],
)
def test_bad_setting_is_named(setting, message):
    with pytest.raises(InputError, match=message):
        load_run_spec("walker-neat", [setting])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[task\n", "line 1"),
        ("seed = 1".encode("utf-16"), "save it as UTF-8"),
        (b"a = " + b"[" * 100_000, "not valid TOML"),
        (b"#" * 2**21, "larger than the limit"),
    ],
    ids=["syntax", "encoding", "nesting", "size"],
)
def test_broken_file_is_named(tmp_path, content, message):
    (tmp_path / "x.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_run_spec(str(tmp_path / "x.toml"))


def test_letter_case_and_hyphens_do_not_matter(tmp_path):
    (tmp_path / "a.toml").write_text(
        'Preset = "Walker_NEAT"\n[Task]\nReward = "Sparse "\nmax-steps = 9'
    )
    typed = load_run_spec(str(tmp_path / "a.toml"), ["Algorithm=NEAT", "task.name=Walker"])
    assert typed == load_run_spec(
        "walker-neat", ["task.reward=sparse", "task.max_steps=9", "name=a"]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('algorithm = "pppo"', "did you mean ppo?"),
        ('task.reward = "spares"', "did you mean sparse?"),
        ("algorithm = neat", "put text in quotes"),
        ("algorithm = \u201cneat\u201d", "straight quotes"),
        ("seed = 1\nstop.minutes = 1,5\n", "decimal point"),
        ("score.video = False", "lower case"),
        ('encoder = "C:\\models\\mine.onnx"', "single quotes"),
        ("seed: 3", "key = value"),
        ("seed = 1\nSeed = 2", "twice"),
        ("# nothing", "has no settings"),
        ("seeds = 5", "evolane study"),
        ('preset = "quick"', "preset of `evolane study`"),
    ],
)
def test_slip_of_the_keyboard_is_named_with_its_cure(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text, "utf-8")
    with pytest.raises(InputError) as caught:
        load_run_spec(str(tmp_path / "a.toml"))
    assert message in str(caught.value)
