//! Where .NET on Windows, which Azure runs, differs from glibc's locale data.

/// A culture's separators and patterns. Other standard patterns are derived from these.
pub(super) struct Conventions {
    pub decimal: char,
    pub group: char,
    pub short_date: &'static str,
    pub long_date: &'static str,
    pub long_time: &'static str,
}

const H12: &str = "h:mm:ss tt";
const H24: &str = "HH:mm:ss";

pub(super) fn conventions(name: &str) -> Option<Conventions> {
    let (decimal, group, short_date, long_date, long_time) = match name {
        "" => ('.', ',', "MM/dd/yyyy", "dddd, dd MMMM yyyy", H24),
        "cs-CZ" => (',', ' ', "dd.MM.yyyy", "dddd d. MMMM yyyy", "H:mm:ss"),
        "da-DK" => (',', '.', "dd-MM-yyyy", "d. MMMM yyyy", H24),
        "de-AT" => (',', ' ', "dd.MM.yyyy", "dddd, d. MMMM yyyy", H24),
        "de-CH" | "de-LI" => ('.', '’', "dd.MM.yyyy", "dddd, d. MMMM yyyy", H24),
        "de-DE" | "de-LU" => (',', '.', "dd.MM.yyyy", "dddd, d. MMMM yyyy", H24),
        "en-AU" | "en-NZ" => ('.', ',', "d/MM/yyyy", "dddd, d MMMM yyyy", H12),
        "en-CA" => ('.', ',', "yyyy-MM-dd", "MMMM d, yyyy", H12),
        "en-GB" => ('.', ',', "dd/MM/yyyy", "dd MMMM yyyy", H24),
        "en-IE" => ('.', ',', "dd/MM/yyyy", "dddd d MMMM yyyy", H24),
        "en-IN" => ('.', ',', "dd-MM-yyyy", "dd MMMM yyyy", H24),
        "en-SG" => ('.', ',', "d/M/yyyy", "dddd, d MMMM yyyy", H12),
        "en-US" => ('.', ',', "M/d/yyyy", "dddd, MMMM d, yyyy", H12),
        "en-ZA" => (',', ' ', "yyyy/MM/dd", "dddd, dd MMMM yyyy", H24),
        "es-ES" => (',', '.', "dd/MM/yyyy", "dddd, d' de 'MMMM' de 'yyyy", "H:mm:ss"),
        "es-MX" => ('.', ',', "dd/MM/yyyy", "dddd, d' de 'MMMM' de 'yyyy", "hh:mm:ss tt"),
        "fi-FI" => (',', ' ', "d.M.yyyy", "dddd d. MMMM yyyy", "H.mm.ss"),
        "fr-BE" | "fr-FR" => (',', ' ', "dd/MM/yyyy", "dddd d MMMM yyyy", H24),
        "fr-CA" => (',', ' ', "yyyy-MM-dd", "d MMMM yyyy", H24),
        "fr-CH" => (',', ' ', "dd.MM.yyyy", "dddd, d MMMM yyyy", H24),
        "hu-HU" => (',', ' ', "yyyy. MM. dd.", "yyyy. MMMM d., dddd", "H:mm:ss"),
        "it-CH" => ('.', '’', "dd.MM.yyyy", "dddd, d MMMM yyyy", H24),
        "it-IT" => (',', '.', "dd/MM/yyyy", "dddd d MMMM yyyy", H24),
        "ja-JP" => ('.', ',', "yyyy/MM/dd", "yyyy年M月d日", "H:mm:ss"),
        "ko-KR" => ('.', ',', "yyyy-MM-dd", "yyyy년 M월 d일 dddd", "tt h:mm:ss"),
        "nb-NO" => (',', ' ', "dd.MM.yyyy", "dddd d. MMMM yyyy", H24),
        "nl-BE" => (',', '.', "d/MM/yyyy", "dddd d MMMM yyyy", "H:mm:ss"),
        "nl-NL" => (',', '.', "d-M-yyyy", "dddd d MMMM yyyy", H24),
        "pl-PL" => (',', ' ', "dd.MM.yyyy", "dddd, d MMMM yyyy", H24),
        "pt-BR" => (',', '.', "dd/MM/yyyy", "dddd, d' de 'MMMM' de 'yyyy", H24),
        "pt-PT" => (',', ' ', "dd/MM/yyyy", "d' de 'MMMM' de 'yyyy", H24),
        "ru-RU" => (',', ' ', "dd.MM.yyyy", "d MMMM yyyy 'г.'", "H:mm:ss"),
        "sv-SE" => (',', ' ', "yyyy-MM-dd", "'den 'd MMMM yyyy", H24),
        "tr-TR" => (',', '.', "d.MM.yyyy", "d MMMM yyyy dddd", H24),
        "zh-CN" => ('.', ',', "yyyy/M/d", "yyyy年M月d日", "H:mm:ss"),
        "zh-TW" => ('.', ',', "yyyy/M/d", "yyyy年M月d日", "tt hh:mm:ss"),
        _ => return None,
    };
    Some(Conventions { decimal, group, short_date, long_date, long_time })
}

pub(super) fn short_months(name: &str) -> Option<&'static [&'static str]> {
    Some(match name {
        "de-CH" | "de-DE" => &["Jan", "Feb", "Mrz", "Apr", "Mai", "Jun", "Jul", "Aug", "Sep", "Okt", "Nov", "Dez"],
        "fr-BE" | "fr-CH" | "fr-FR" => {
            &["janv.", "févr.", "mars", "avr.", "mai", "juin", "juil.", "août", "sept.", "oct.", "nov.", "déc."]
        }
        _ => return None,
    })
}

pub(super) fn weekdays(name: &str) -> Option<&'static [&'static str]> {
    const PORTUGUESE: &[&str] =
        &["domingo", "segunda-feira", "terça-feira", "quarta-feira", "quinta-feira", "sexta-feira", "sábado"];
    name.starts_with("pt-").then_some(PORTUGUESE)
}

pub(super) fn short_weekdays(name: &str) -> Option<&'static [&'static str]> {
    (name == "zh-CN").then_some(&["周日", "周一", "周二", "周三", "周四", "周五", "周六"])
}

/// The region that a bare language stands for, where it is not the same letters, as in `de-DE`.
pub(super) fn default_region(language: &str) -> Option<&'static str> {
    const DEFAULTS: &str = "af-ZA ar-SA be-BY bn-BD bs-BA ca-ES cs-CZ cy-GB da-DK el-GR en-US et-EE eu-ES fa-IR fil-PH \
        ga-IE gl-ES he-IL hi-IN hy-AM ja-JP ka-GE kk-KZ ko-KR ms-MY nb-NO nn-NO pt-BR sl-SI sq-AL sr-RS sv-SE sw-KE \
        ta-IN uk-UA ur-PK vi-VN zh-CN";
    DEFAULTS.split(' ').find_map(|name| name.strip_prefix(language)?.strip_prefix('-'))
}
