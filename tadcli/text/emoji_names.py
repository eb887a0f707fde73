"""Emoji as BERTweet was trained on them: by their names in release 0.6.0 of `emoji`."""

import string

import emoji

_LAST_KNOWN_VERSION = 12  # of Unicode's emoji
_UNNAMED = "\u26e9\ufe0e"  # that release overlooks the Shinto shrine and a variation selector
_REGIONAL_INDICATORS = {  # a flag is two of these
    chr(0x1F1E6 + number): f"regional_indicator_symbol_letter_{letter}"
    for number, letter in enumerate(string.ascii_lowercase)
}
_OLD_NAMES = _REGIONAL_INDICATORS | {
    "☑": "ballot_box_with_check",
    "✅": "white_heavy_check_mark",
    "✔": "heavy_check_mark",
    "✖": "heavy_multiplication_x",
    "❓": "question_mark",
    "❗": "exclamation_mark",
    "❣": "heavy_heart_exclamation",
    "➕": "heavy_plus_sign",
    "➖": "heavy_minus_sign",
    "➗": "heavy_division_sign",
    "⭐": "white_medium_star",
    "⭕": "heavy_large_circle",
    "🎒": "school_backpack",
    "🎯": "direct_hit",
    "🏼": "medium_light_skin_tone",
    "🏾": "medium_dark_skin_tone",
    "🐸": "frog_face",
    "🐹": "hamster_face",
    "🐺": "wolf_face",
    "🐻": "bear_face",
    "🐼": "panda_face",
    "👫": "man_and_woman_holding_hands",
    "👬": "two_men_holding_hands",
    "👭": "two_women_holding_hands",
    "👰": "bride_with_veil",
    "👱": "blond-haired_person",
    "👲": "man_with_Chinese_cap",
    "💤": "zzz",
    "💻": "laptop_computer",
    "🔫": "pistol",
    "🕴": "man_in_suit_levitating",
    "😡": "pouting_face",
    "😵": "dizzy_face",
    "😸": "grinning_cat_face_with_smiling_eyes",
    "😹": "cat_face_with_tears_of_joy",
    "😺": "grinning_cat_face",
    "😻": "smiling_cat_face_with_heart-eyes",
    "😼": "cat_face_with_wry_smile",
    "😽": "kissing_cat_face",
    "😾": "pouting_cat_face",
    "😿": "crying_cat_face",
    "🙀": "weary_cat_face",
    "🤖": "robot_face",
    "🤗": "hugging_face",
    "🤵": "man_in_tuxedo",
    "🥰": "smiling_face_with_3_hearts",
    "🦁": "lion_face",
    "🦄": "unicorn_face",
    "🦊": "fox_face",
    "🦯": "probing_cane",
    "🧑": "adult",
    "🧓": "older_adult",
    "🧔": "bearded_person",
    "🧩": "jigsaw",
}


def bertweet_emoji_name(character: str) -> str:
    """The name between colons. Any other character, and a newer emoji, stays as it is."""
    if character in _OLD_NAMES:
        return f":{_OLD_NAMES[character]}:"
    if character in _UNNAMED:
        return character
    if emoji.is_emoji(character) and emoji.version(character) > _LAST_KNOWN_VERSION:
        return character
    return emoji.demojize(character)
