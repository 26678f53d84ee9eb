"""Words that multiply a number in some language. They are CLDR's and a few more, listed since babel loads slowly."""

import re

_WORDS = frozenset(
    """
    arab bhilliún bil biliwn bilj billiún bin bio bln bn centaines cientos cr crores dozen dozens dtrilliún duisend
    duizend dutzend elfu ezer grand hilj hiljada hiljade hundert hundred hundreds jt juta lacs lakhs libo mbilliún md
    mdd mdkr mdp mdr mds mhilliún mhíle mia mie mii mijë mil mila miler milers milhares milhoes miliwn milj mill mille
    milliún ming mio mjd mld mljrd mln mlr mlrd mn mnkr mrd míle ngan nghin nghìn ngàn rb ribu thousand thousands
    thrilliún tis tisoč tisuća tisuće tn tr tri trieu tril triliwn trilj trilliún triệu trln trn tsd tuh tusind ty tys
    tỷ þúsund δισ δισεκατομμύρια δισεκατομμύριο εκατομμύρια εκατομμύριο τρισ τρισεκατομμύρια τρισεκατομμύριο χιλ
    χιλιάδα χιλιάδες бил илј их илјада илјади мил милијарда милијарде милијарди милј миң млд млн млрд мың лям ляма
    лямов мян мянга мільйон мільйона мільйони мільйонів сая тис трильйон трильйона трильйони трильйонів трлн трыльён
    трыльёна трыльёнаў трыльёны тыс тэрбум хил хиляди хиљ хиљада хиљаде հազար հզր միլիարդ միլիոն մլն մլրդ տրիլիոն տրլն
    אלף טריליון מיליארד מיליון آلاف ألف ارب ترليون تریلیون لاکھ ملايين مليار مليون میلیارد میلیون هزار هزارمیلیارد
    ٹریلین کروڑ کھرب ہزار अब्ज अरब करोड करोड़ कोटी खरब खर्व नील पद्म लाख शंख हज़ार हजार কোটি লাখ হাজার ਅਰਬ ਕਰੋੜ ਖਰਬ
    ਨੀਲ ਲੱਖ ਹਜ਼ਾਰ અબજ કરોડ જલધિ નિખર્વ મહાપદ્મ લાખ શંકુ હજાર ஆயிரம் டிரில்லியன் பில்லியன் மில்லியன் ట్రి ట్రిలియన్
    ట్రిలియన్లు బిలియన్ బిలియన్లు మిలియన్ మిలియన్లు వేయి వేలు ಟ್ರಿ ಟ್ರಿಲಿಯನ್‌ ಬಿಲಿಯನ್ ಮಿಲಿಯನ್ ಸಾವಿರ ആയിരം ട്രില്യൺ
    ദശലക്ഷം ബില്യൺ ට්‍රි ට්‍රිලියන දහස බිලියන මිලියන พัน พันล้าน ล้าน ล้านล้าน หมื่น หมื่นล้าน แสน แสนล้าน ຕື້ ພັນ
    ລ້ານ ລ້ານລ້ານ ແສນ ကုဋေ ကောဋိ ထောင် သန်း သိန်း သောင်း ათასი მილიარდი მილიონი მლნ მლრ მლრდ ტრილიონი ტრლ ሺ ሚሊዮን ቢሊዮን
    ትሪሊዮን ទ្រីលាន ប៊ីលាន ពាន់ លាន
    """.split()  # noqa: SIM905
)
_STEMS = re.compile(
    r"\w*illions?|(?:m|b|tr)h?ill?[ijhyw]+[aáãoóõeuń]\w*|(?:m|b|tr)ill[oó]n\w*|(?:м|б|тр)[иі]л+[иіьј][аояё]\w*|т[иы]сяч\w*"
    r"|tys[ií]\w+|tis[ií]c\w*|tuhan\w+|tuhat\w*|tūkst\w*|\w*(?:tusen|tausend)\w*"
)
_OTHER_MEANING = re.compile(r"millionaires?|milliamp\w*|milieux?|billiards?|milh[ao]s?|trilh[ao]s?|bilhete\w*")
_UNSPACED = tuple(word for word in _WORDS if "\u0e00" <= word[0] < "\u10a0" or "\u1780" <= word[0] < "\u1800")
"""Thai, Lao, Burmese and Khmer join a word to the next."""


def may_be_scale(word: str) -> bool:
    """`word` is in lower case."""
    return (
        word in _WORDS
        or word.startswith(_UNSPACED)
        or bool(_STEMS.fullmatch(word) and not _OTHER_MEANING.fullmatch(word))
    )
