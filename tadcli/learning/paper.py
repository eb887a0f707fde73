"""The paper's four methods: one classifier and one loop, with topic features or pseudo-labels."""

from dataclasses import replace

from tadcli.errors import TadError
from tadcli.learning.examples import Examples
from tadcli.learning.finalise import finalise
from tadcli.learning.loop import Stage, fit
from tadcli.learning.members import add_topics, new_member, resize
from tadcli.learning.review import review
from tadcli.learning.run import Run
from tadcli.learning.supervised import supervised_model
from tadcli.learning.teachers import decision_teacher, prefer_given_labels
from tadcli.learning.vae_training import fit_topics
from tadcli.models.model import Model
from tadcli.models.settings import Settings
from tadcli.models.topic_model import TopicModel

ADAPTING = Stage("Adapting", epochs=1 / 3, learning_rate=0.2)


def vae(run: Run) -> Model:
    """Topic features from a frozen VAE, and gold labels only."""
    if not run.gold:
        raise TadError("The method vae learns from gold labels. Add the labelled history.")
    if run.parent:
        member = resize(supervised_model(run).members[0], run.settings, run.gold.texts, run.task)
        stage = ADAPTING
    else:
        member = new_member(run.settings, run.gold.texts, run.task)
        stage = Stage()
    member = add_topics(member, topic_model(run))
    return finalise([fit(member, run.gold, stage, run)], "vae", run)


def pl(run: Run) -> Model:
    """Pseudo-labels."""
    return _self_train(run, "pl", ADAPTING, None)


def spv(run: Run) -> Model:
    """Pseudo-labels, and a VAE that was trained separately."""
    return _self_train(run, "spv", ADAPTING, topic_model(run))


def jpv(run: Run) -> Model:
    """Pseudo-labels, and a VAE that is trained jointly with the classifier."""
    return _self_train(run, "jpv", replace(ADAPTING, joint=True), topic_model(run))


def topic_model(run: Run) -> TopicModel:
    """The run's VAE, or a new one. The classifier's epochs and learning rate are not the VAE's."""
    chosen = run.settings
    settings = Settings(topics=chosen.topics, seed=chosen.seed, device=chosen.device)
    return run.vae or fit_topics(run.corpus.texts, settings)


def _self_train(run: Run, method: str, stage: Stage, topics: TopicModel | None) -> Model:
    """Figure 2: the supervised model labels the newer posts, and goes on training on them too."""
    supervised = supervised_model(run)
    examples = run.gold
    if run.newer:
        teacher = prefer_given_labels(decision_teacher(supervised), run.task)
        examples += Examples.taught(run.newer, teacher)
    student = resize(supervised.members[0], run.settings, examples.texts, run.task)
    if topics:
        student = add_topics(student, topics)
    student = fit(student, examples, stage, run)
    # The pseudo-labels have been through the decision rule, which must not count twice.
    gold_share = len(run.gold) / len(examples)
    adapted = finalise([student], method, run, supervised, rule_strength=gold_share)
    review(adapted, supervised, run)
    return adapted
