"""What each feature costs. `python -m benchmarks.ranker` fits the numbers; a new feature needs only its line."""

WEIGHTS: dict[str, float] = {
    # Where the value stands
    "late": 1.13,  # how far down the page or row
    "reworded": 0.98,  # it is written otherwise than the example
    "surplus": 0.98,  # the text around it
    "mention": 5.13,  # inside a text, though it also stands alone
    "not_headline": 0.81,  # a name that the headline shows too
    "text_node": 1.00,
    "attribute": 1.19,
    "aside": 4.00,  # hidden, or in a menu, sidebar or footer
    "in_title_tag": 4.02,
    "link_in_heading": 1.34,  # a heading is a link on some pages only
    "struck_out": 4.00,
    "wrapper": 1.42,  # around a single link or entry
    "list_as_one": 4.22,  # it would join a list's values, or take only one
    "in_script": 0.83,
    "app_state": 0.83,  # JSON that is not JSON-LD
    "in_code": 1.00,
    # How the selector gets there
    "length": 0.94,
    "named_like_field": 0.90,
    "shared_name": 0.99,  # a class or tag, which other elements may have too
    "part_of_name": 0.97,
    "styling_name": 0.94,
    "numbered_name": 0.95,
    "name_echoes_value": 1.01,
    "own_words": 4.19,  # it holds another value of the example's item
    "unnamed": 0.79,  # a tag
    "plain_tag": 0.96,  # such as div, anywhere on the page
    "anchor": 1.00,  # it goes by way of an ancestor
    "far_anchor": 1.02,
    "nameless_anchor": 1.01,
    "child_step": 0.84,
    "position": 1.07,
    "late_position": 1.02,
    "from_root": 4.00,
    "whole_row": 1.00,
    "beside_row": 1.00,
    "before_row": 1.00,
    "nearest_date": 4.00,  # whatever date comes last before the row
    "in_page": 1.00,
    "json_depth": 1.00,
    "json_id_as_key": 1.05,
    "label": 0.96,
    "label_like_field": 1.10,
    "label_unmarked": 1.03,  # no colon, tag or class says that it is one
    "label_doubtful": 1.08,
    "label_is_bare_text": 1.00,
    "label_in_part": 1.00,
    "label_of_list": 1.16,  # it matches the singular and the plural
    "all_siblings": 1.00,
    # How a regex cuts the value out
    "cut": 0.97,
    "cut_date": 1.01,  # the example needs no cut, but other dates may
    "cut_date_blindly": 1.09,  # by its surroundings, and not as a date
    "cut_from_mention": 4.00,  # on a page that also shows the value alone
    "cut_unanchored": 1.01,
    "cut_any_number": 1.01,
    "cut_at_word": 1.01,
    "cut_in_sentence": 4.24,
    "cut_at_code": 1.04,
    "cut_at_mark": 0.89,
    "cut_at_space": 1.08,
    "cut_from_end": 1.04,
    "cut_by_count": 1.02,
    # What it finds
    "percent_off": 1.00,  # from the known values
    "more_than_examples": 3.91,
    "bare_list": 4.00,  # all of a tag, and so whatever the page gains
    "first_of_several": 0.94,
    "first_for_all_rows": 4.00,  # each row would get the page's first value
    "first_of_many": 0.99,
    "counts_in_prose": 4.01,
    "never_found": 1.02,
    "other_shape": 0.99,
    "other_length": 1.00,
    "odd_values": 1.03,
    "cut_elsewhere": 4.06,
    "empty_pages": 4.36,
    "constant_on_pages": 4.34,
    "crowded_pages": 3.92,  # other pages have more matches
    "displaced": 3.92,  # other pages have the example too, but after another match
    "misplaced": 4.07,  # under another label, or in another part of the page
    "empty_rows": 4.88,
    "constant_in_rows": 4.00,
    "crowded_rows": 1.01,
    "other_element": 1.00,
    # Rows, by their markup
    "few_rows": 3.63,
    "alike_left_out": 4.16,
    "strangers": 4.35,  # rows that are not built like the example's
    "unlike_rows": 1.04,
    "rows_from_margins": 4.01,
    "nested_rows": 4.14,
    "filtered_rows": 1.04,  # matches that are no records
    "rows_aside": 4.10,
    "nameless_rows": 1.10,
    "cells_as_rows": 1.00,  # inside a table that has headings
    "inline_rows": 1.39,
    "lines_as_rows": 3.47,
    "bare_rows": 1.01,
    "rows_by_part": 1.02,
    # Rows, by the examples
    "one_item": 5.46,
    "one_item_without_headline": 1.25,
    "one_item_among_twins": 4.91,
    "thin_evidence": 0.90,  # few rows, and few examples in them
    "cut_examples": 1.17,
    "headline_in_rows": 6.81,  # an example is the page's headline too
    "holds_headline": 4.00,
    "outside": 1.70,  # an example is not in the row
    "mostly_outside": 4.00,
    "outside_unrelated": 4.12,  # nor beside it, over it, or in another row
    "borrowed": 3.43,  # it is in another row
    "item_name_outside": 4.05,
    "outnumbered": 4.05,  # more values look like it than there are rows
    "entries_of_one_field": 1.01,
    "repeats_in_row": 3.26,  # a row has an example's place several times
    "repeats_unevenly": 4.02,
    "rows_lack_place": 1.03,
    "properties": 2.49,  # each row has a label of its own
    "rows_are_values": 2.34,  # each row is one value, as the lines of one item are
    "rows_in_prose": 4.02,
    "part_of_row": 1.48,  # its parent would serve as well
    "lookalikes_left": 3.75,
    "some_lookalikes_left": 0.98,
    "lookalikes_doubled": 4.65,
    "lookalikes_uneven": 1.00,
    "rows_lack_lookalike": 0.97,
    # What a page is about, without examples
    "no_list": 1.33,
    "no_list_though_repeats": 2.64,  # the share of the content that some list takes up
    "no_list_though_paged": 1.01,
    "no_list_by_linked_data": 1.00,
    "no_list_without_headline": 0.90,
    "main_few_rows": 3.78,
    "main_small_part": 1.15,  # of the page's content
    "main_few_parts": 0.79,
    "main_unlinked": 0.78,
    "main_nameless": 1.66,
    "main_sections": 4.07,
    "main_properties": 3.20,
    "main_groups": 4.62,
}
