"""What pagers write on the link to the following page."""

import re
import unicodedata


def plain(text: str) -> str:
    """Lower-case words without accents, digits or signs, so that `Nächste 10 »` is `nachste`."""
    letters = unicodedata.normalize("NFKD", text.casefold()) if not text.isascii() else text.lower()
    return " ".join(re.findall(r"[^\W\d_]+", "".join(c for c in letters if unicodedata.category(c)[0] != "M")))


def _either(words: str) -> str:
    return "(?:" + "|".join(plain(word) for word in words.split(",")) + ")"


_NEXT = _either(
    "next, forward, nächste, nächster, nächstes, weiter, vor, vorwärts, suivant, suivante, suivants, suivantes, suiv,"
    "siguiente, siguientes, sig, següent, próxima, próximo, próximas, próximos, seguinte, avançar, successiva,"
    "successivo, successivi, avanti, prossima, prossimo, seguente, volgende, verder, nästa, neste, næste, næsta,"
    "seuraava, järgmine, nākamā, kitas, następna, następny, następne, dalej, další, následující, ďalšia, ďalej,"
    "nasledujúca, következő, tovább, următoarea, următor, următorul, următoare, înainte, sljedeća, sledeća, naprej,"
    "naslednja, sonraki, ileri, berikutnya, selanjutnya, seterusnya, tiếp, tiếp theo, kế tiếp, sau, susunod,"
    "следующая, следующие, следующий, след, далее, дальше, вперёд, наступна, далі, следваща, напред, следећа,"
    "επόμενη, επόμενο, επόμενα, הבא, التالي, التالية, بعدی, بعد, اگلا, अगला, आगे, পরবর্তী,"
    "ถัดไป, ต่อไป, หน้าถัดไป, 下一页, 下一頁, 下页, 下頁, 后页, 後頁, 后一页,"
    "次へ, 次, 次のページ, 次のページへ, 次ページ, 次の 件, 次の 件へ, 次へ進む,"
    "다음, 다음페이지"
)
_OLDER = _either(
    "older, earlier, ältere, plus anciens, más antiguas, más antiguos, antiguas, mais antigas, mais antigos,"
    "più vecchi, meno recenti, oudere, äldre, eldre, ældre, starsze, starší, старые, 较旧的文章, 過去の投稿"
)
_MORE = _either(
    "more, load more, show more, view more, see more, mehr, mehr laden, mehr anzeigen, weitere, plus, voir plus,"
    "más, ver más, cargar más, mais, ver mais, carregar mais, altri, meer, więcej, ещё, показать ещё, 更多, 加载更多,"
    "もっと見る, 더보기"
)
_LIST_WORD = _either(
    "go, to, the, of, page, pages,"
    "results, result, items, products, posts, entries, articles, stories, set, zur, seite,"
    "ergebnis, ergebnisse, beiträge, einträge, artikel, bis, von, aller, à, la, résultats, ir, página, pág, resultados,"
    "entradas, postagens, vai, alla, post, articoli, risultati, berichten, sida, side, sivu, inlägg, strona, wpisy,"
    "strana, stránka, příspěvky, oldal, stranica, stran, sayfa, halaman, trang, страница, стр, записи, сторінка,"
    "σελίδα, עמוד, הדף, الصفحة, صفحه, पृष्ठ, पेज, 페이지"
)


def _phrase(core: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{_LIST_WORD} )*{core}(?: {_LIST_WORD})*")


SAYS_NEXT = _phrase(f"(?:{_NEXT}|{_OLDER})")
SAYS_MORE = _phrase(_MORE)
SAYS_ONE_POST = re.compile(r"next (?:post|result)|nachster artikel|post successivo|proximo post")
"""A blog's link from one article to another, in the same words as a pager's."""
SINGLE_ARROWS = frozenset(">›→⟩〉❯▶►▸➔➜➡⇒＞") | {"->", "-->", "=>"}
DOUBLE_ARROWS = frozenset("»≫》⟫") | {">>", "››", ">>>", "＞＞"}
ARROWS = SINGLE_ARROWS | DOUBLE_ARROWS
