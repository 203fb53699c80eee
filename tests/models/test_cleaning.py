import pytest

from sumsift.models.endpoint.cleaning import cleaned

SUMMARY = "The ferry stops for two weeks.\nA bus runs instead."


def asked(document="A storm hit the pier.", example=None):
    examples = [{"role": "assistant", "content": example}] if example else []
    return [*examples, {"role": "user", "content": f"Summarise this document.\n\n{document}"}]


@pytest.mark.parametrize(
    "form",
    [
        "<think>Hm.</think>\n{}",
        "\n<thinking>\nHm.\n</thinking> {}",
        "[THINK]Hm.[/THINK]{}",
        "I am asked for a summary.\n</think>\n\n{}",
        "Let me see.</think>{}",
        "Let me see. </think> {}",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>{}",
        "Sure! Here is a short summary of the document:\n\n{}",
        "Here's a concise summary: {}",
        "**Here is the summary:**\n{}",
        "Of course, I can help with that. Here you go:\n\n{}",
        "Certainly! {}",
        "Here is a summary of Mr. Smith's visit:\n\n{}",
        "I'd be happy to help! Here is a summary:\n{}",
        "Based on the document, here is a brief, plain summary: {}",
        "**Summary of the conversation:**\n{}",
        "```\n{}\n```\n\nThis keeps the main facts.",
        "Okay.\n\nBelow is a summary of the article.\n\n{}",
        "Here are the key points:\n{}",
        "Voici un résumé du document :\n\n{}",
        "好的，以下是文档的摘要：{}",
        "**Summary:** {}",
        "Summary:\n{}",
        "## Summary\n\n{}",
        "```markdown\n{}\n```",
        "Hm.\n</think>\nSure, here is the summary:\n```\n**Summary**: {}\n```\n\nHope this helps!",
        "{}\n\nLet me know if you want a shorter one.",
    ],
)
def test_what_surrounds_a_summary_is_removed(form):
    assert cleaned(form.format(SUMMARY), asked()) == SUMMARY


@pytest.mark.parametrize(
    "summary",
    [
        "Summary judgment was granted: the claim fails.",
        "Sure Start centres will close: the council cannot pay.",
        "Here is what the council decided: the pier stays shut.",
        "Here is the discharge summary of a man who had pneumonia.\n\nHe went home.",
        "The following is needed for the repair:\n- a crane",
        "Certainly not before May, says the engineer.",
        "Impression: no fracture.",
        "Summary: chest pain.\nPlan: an ECG.",
        "## Summary\nChest pain.\n## Plan\nAn ECG.",
        "The build fails at:\n```sh\nmake\n```",
        "```\nmake\n```\nfails, unlike\n```\nmake all\n```",
        "The parser drops all between <think> and </think> tags.",
        "The parser fails on a stray `</think>` tag.",
        '"We will rebuild," says the mayor.',
    ],
)
def test_a_real_summary_is_unharmed(summary):
    assert cleaned(summary, asked()) == summary


def test_what_the_document_or_the_examples_have_is_kept():
    for text in ["<think> tags leak.", "A stray </think> breaks it.", "Sure! wins the prize."]:
        assert cleaned(text, asked(f"News: {text}")) == text
        assert cleaned(f"Hm.\n</think>\n{text}", asked(f"News: {text}")) == text
    for text in ["Summary: it broke.", "```\nit broke\n```"]:
        assert cleaned(text, asked(example=text.replace("broke", "works"))) == text
