use super::{check, check_rows, rows};

#[test]
fn xml_is_checked_and_rewritten() {
    check(
        r#"
        @string(xml('<?xml version=''1.0''?> <p k=''&quot;''> <q/>&#65;&gt;<!--c--></p>')) => "<?xml version=\"1.0\"?><p k=\"&quot;\"><q />A&gt;<!--c--></p>"
        @string(xml('<p xml:space="preserve"> </p>')) => "<p xml:space=\"preserve\"> </p>"
        @xml('<p><q></p>') => error: expected </q>, found </p>
        @xml('<p k="1" k="2"/>') => error: duplicate attribute
        @xml('<n:p/>') => error: unbound namespace prefix
        @xml('<p>&nbsp;</p>') => error: unknown
        @xml('<!DOCTYPE p [<!ENTITY e "ee">]><p>&e;</p>') => error: DOCTYPE
        "#,
    );
}

#[test]
fn xml_and_json_map_to_each_other() {
    check(
        r##"
        @string(xml(json('{p: {q: [1, null], "@k": true, "2 x": "<"}}'))) => "<p k=\"true\"><q>1</q><q /><_x0032__x0020_x>&lt;</_x0032__x0020_x></p>"
        @json(xml(json('{p: {"2 x": "", "_x0041_": null}}'))) => {"p":{"2 x":"","_x0041_":null}}
        @json(xml('<p k="v">t<q>1</q><r/><q><![CDATA[&]]></q></p>')) => {"p":{"@k":"v","#text":"t","q":["1",{"#cdata-section":"&"}],"r":null}}
        @xml(json('{p: 1, q: 2}')) => error: one root
        @string(xpath(xml('<p xmlns:n="u"><n:q n:k="1"/></p>'), '/p/*')[0]) => "<n:q n:k=\"1\" xmlns:n=\"u\" />"
        "##,
    );
}

#[test]
fn xpath_follows_version_one() {
    let table = r#"
        /shop/tea[@price > 5]/text() => ["Assam"]
        //pot/preceding-sibling::*[1]/@id => ["id=\"t2\""]
        (//pot/preceding::tea)[1]/text() => ["Sencha"]
        //tea[2]/text() | //comment() => ["<!--new-->","Assam"]
        name(//text()[.="Assam"]/ancestor::*[last()]) => "shop"
        count(//tea[1]/following::node()) + count(/) + count(//tea/..) => 6.0
        sum(//@price) * 2 - --1 mod 2 div 1 => 20.0
        //tea != //tea and not(//pot != //pot) or lang("en") => true
        concat(substring("12345", 1.5, 2.6), translate("a-b", "ab-", "AB"), 1 = true(), round(-1.5)) => "234ABtrue-1"
        concat(normalize-space(" a  b "), substring-before(/, "A"), string-length(//tea)) => "a bSencha6"
        number(//tea) => "NaN"
        //n:tea => error: not bound
        count(1) => error: expected node-set
        //tea[ => error: end of expression
        ends-with(., "x") => error: no function 'ends-with'
    "#;
    check_rows(rows(table).map(|(path, expected)| (format!("@xpath(xml(variables('shop')), '{path}')"), expected)));
}

#[test]
fn xpath_follows_the_standard_where_the_library_does_not() {
    let document = r#"<r xml:lang="en-GB" xmlns:n="u"><g><g><v>1</v></g><v id="x">2</v><?v pi?></g><v xmlns="d">3</v><n:v n:id="y"/><größe_1>4</größe_1></r>"#;
    let table = r#"
        //g/v[1]/text() => ["1","2"]
        count(//v[1]) => 2.0
        //g/v/text() => ["1","2"]
        concat(count(//v), count(//@id), name(/r/*[3]), local-name(/r/*[3])) => "21n:vv"
        2 * count(//g) * //größe_1 => 16.0
        count(//g[false() or *]) => 2.0
        concat(count(//g[lang("EN")]), count(//g[lang("e")]), count(id("x"))) => "200"
        sum(//none) => 0.0
        //namespace::* => error: not supported
        //none[$x] => error: not bound
    "#;
    check_rows(rows(table).map(|(path, expected)| (format!("@xpath(xml('{document}'), '{path}')"), expected)));
}
