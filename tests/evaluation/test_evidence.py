from sumsift.evaluation.metrics.evidence import Evidence, passages, plain_words

FILLER = " ".join(f"The council met on day {day} of the year." for day in range(3000))


def test_evidence_at_the_far_end_of_a_long_document_is_found_within_the_budget():
    evidence = Evidence(f"{FILLER} A heron nested on the bridge.", max_words=30)
    found = evidence.best_for("Herons were nesting on the bridge.")
    assert found.endswith("A heron nested on the bridge.")
    assert len(plain_words(found)) <= 30


def test_a_claim_that_joins_two_facts_gets_both_in_document_order():
    repeats = " ".join(f"Mayor Ortiz resigned early, said {name}." for name in "ABC")
    evidence = Evidence(f"Floods closed every school in town. {repeats}", max_words=12)
    found = evidence.best_for("Mayor Ortiz resigned early after floods closed roads.")
    assert found.startswith("Floods closed every school in town. Mayor Ortiz resigned")


def test_a_short_document_is_given_whole():
    assert Evidence("It rained. We left.", max_words=30).best_for("Snow") == "It rained. We left."


def test_narrow_evidence_is_half_as_long_but_holds_the_best_turn_with_its_speaker():
    evidence = Evidence("Ann: We left at noon. It rained.\nBo: Fine.", 8, in_context=True)
    assert evidence.best_for("Ann left at noon.", narrow=True) == "Ann: We left at noon."
    assert evidence.best_for("Ann left at noon.") != "Ann: We left at noon."


def test_a_pronoun_is_not_put_after_another_person():
    evidence = Evidence("Mia is a nurse. Eva is a pilot. She lives in Oslo.", 9, in_context=True)
    assert evidence.best_for("Mia is a nurse in Oslo.") == "Mia is a nurse."


def test_overlap_is_lower_for_words_from_two_sentences_and_ignores_function_words():
    evidence = Evidence("Herons nested there. Storms closed roads.", max_words=30)
    claims = ["The heron has nested.", "The herons closed.", "Herons flew.", "Owls flew.", "There."]
    assert list(map(evidence.overlap, claims)) == [1, 0.75, 0.5, 0, 1]


def test_text_without_full_stops_is_cut_into_overlapping_pieces():
    assert passages("a b c d e f g", max_words=4) == ["a b c d", "c d e f", "e f g"]


def test_punctuation_alone_is_no_passage():
    assert passages("...\nIt rained.\n--", max_words=10) == ["It rained."]


def test_words_ignore_case_and_split_unspaced_scripts():
    assert plain_words("Café, 2020: 東京!") == ["café", "2020", "東京"]
    assert plain_words("मौसम अच्छा है।") == ["मौसम", "अच्छा", "है"]
