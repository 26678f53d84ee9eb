"""What each feature costs. `python -m benchmarks.ranker` fits the numbers; a new feature needs only its line."""

WEIGHTS: dict[str, float] = {
    # Where the value stands
    "late": 1.06,  # how far down the page or row
    "reworded": 1.01,  # it is written otherwise than the example
    "surplus": 1.04,  # the text around it
    "mention": 1.07,  # inside a text, though it also stands alone
    "not_headline": 1.14,  # a name that the headline shows too
    "text_node": 1.00,
    "attribute": 1.00,
    "aside": 4.00,  # hidden, or in a menu, sidebar or footer
    "in_title_tag": 4.00,
    "link_in_heading": 1.00,  # a heading is a link on some pages only
    "struck_out": 4.00,
    "wrapper": 0.90,  # around a single link or entry
    "list_as_one": 4.23,  # it would join a list's values, or take only one
    "in_script": 0.99,
    "app_state": 0.99,  # JSON that is not JSON-LD
    "in_code": 0.99,
    # How the selector gets there
    "length": 0.88,
    "named_like_field": 0.92,
    "shared_name": 1.02,  # a class or tag, which other elements may have too
    "part_of_name": 1.00,
    "styling_name": 0.94,
    "numbered_name": 0.94,
    "name_echoes_value": 1.01,
    "own_words": 4.22,  # it holds another value of the example's item
    "unnamed": 0.94,  # a tag
    "plain_tag": 1.07,  # such as div, anywhere on the page
    "anchor": 0.85,  # it goes by way of an ancestor
    "far_anchor": 0.99,
    "nameless_anchor": 0.99,
    "child_step": 0.97,
    "position": 1.04,
    "late_position": 1.00,
    "from_root": 4.00,
    "whole_row": 1.08,
    "beside_row": 1.00,
    "before_row": 0.87,
    "in_page": 1.07,
    "json_depth": 1.02,
    "json_id_as_key": 1.07,
    "label": 0.86,
    "label_like_field": 1.05,
    "label_unmarked": 1.01,  # no colon, tag or class says that it is one
    "label_doubtful": 1.04,
    "label_is_bare_text": 0.98,
    "label_in_part": 1.00,
    "label_of_list": 1.03,  # it matches the singular and the plural
    "all_siblings": 1.01,
    # How a regex cuts the value out
    "cut": 0.95,
    "cut_date": 1.01,  # the example needs no cut, but other dates may
    "cut_date_blindly": 1.00,  # by its surroundings, and not as a date
    "cut_unanchored": 1.01,
    "cut_any_number": 1.01,
    "cut_at_word": 1.05,
    "cut_in_sentence": 1.05,
    "cut_at_code": 1.01,
    "cut_at_mark": 0.77,
    "cut_at_space": 1.24,
    "cut_from_end": 0.91,
    "cut_by_count": 1.00,
    # What it finds
    "percent_off": 1.00,  # from the known values
    "more_than_examples": 3.86,
    "first_of_several": 1.03,
    "first_of_many": 1.00,
    "counts_in_prose": 4.00,
    "never_found": 1.02,
    "other_shape": 0.93,
    "other_length": 1.00,
    "odd_values": 1.00,
    "cut_elsewhere": 4.00,
    "empty_pages": 4.36,
    "constant_on_pages": 3.11,
    "crowded_pages": 1.09,  # other pages have more matches
    "misplaced": 4.00,  # under another label, or in another part of the page
    "empty_rows": 4.58,
    "constant_in_rows": 5.87,
    "crowded_rows": 1.01,
    "other_element": 1.00,
    # Rows, by their markup
    "few_rows": 1.15,
    "alike_left_out": 4.13,
    "strangers": 4.17,  # rows that are not built like the example's
    "unlike_rows": 1.05,
    "rows_from_margins": 4.00,
    "nested_rows": 3.03,
    "filtered_rows": 1.01,  # matches that are no records
    "rows_aside": 4.24,
    "nameless_rows": 1.25,
    "cells_as_rows": 0.97,  # inside a table that has headings
    "inline_rows": 1.41,
    "lines_as_rows": 2.23,
    "bare_rows": 0.94,
    "rows_by_part": 0.97,
    # Rows, by the examples
    "one_item": 5.90,
    "one_item_without_headline": 1.13,
    "one_item_among_twins": 1.14,
    "cut_examples": 1.14,
    "headline_in_rows": 1.43,  # an example is the page's headline too
    "holds_headline": 4.00,
    "outside": 1.42,  # an example is not in the row
    "mostly_outside": 4.00,
    "outside_unrelated": 1.18,  # nor beside it, over it, or in another row
    "borrowed": 0.91,  # it is in another row
    "item_name_outside": 2.62,
    "outnumbered": 1.01,  # more values look like it than there are rows
    "entries_of_one_field": 1.05,
    "repeats_in_row": 2.35,  # a row has an example's place several times
    "repeats_unevenly": 1.04,
    "rows_lack_place": 1.01,
    "properties": 4.13,  # each row has a label of its own
    "rows_in_prose": 1.06,
    "part_of_row": 1.52,  # its parent would serve as well
    "lookalikes_left": 3.50,
    "some_lookalikes_left": 0.96,
    "lookalikes_doubled": 2.76,
    "lookalikes_uneven": 1.00,
    "rows_lack_lookalike": 1.05,
    # What a page is about, without examples
    "no_list": 5.02,
    "no_list_though_paged": 1.00,
    "no_list_by_linked_data": 1.00,
    "no_list_without_headline": 1.05,
    "main_few_rows": 3.53,
    "main_small_part": 0.82,  # of the page's content
    "main_few_parts": 0.93,
    "main_unlinked": 0.99,
    "main_nameless": 1.07,
    "main_sections": 4.00,
    "main_properties": 4.23,
    "main_groups": 4.60,
}
