//! Every document that any test reads is held against the published schema.

use std::sync::LazyLock;

use serde_json::Value;

static SCHEMA: LazyLock<(boon::Schemas, boon::SchemaIndex)> = LazyLock::new(|| {
    let mut schema = serde_json::from_str(include_str!("../../docs/schema.json")).unwrap();
    close(&mut schema);
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.enable_format_assertions();
    compiler.add_resource("urn:laglens", schema).unwrap();
    let index = compiler.compile("urn:laglens", &mut schemas).unwrap();
    (schemas, index)
});

/// The published schema allows later fields. Here, one that it lacks is a failure.
fn close(schema: &mut Value) {
    match schema {
        Value::Object(fields) => {
            fields.values_mut().for_each(close);
            if fields.contains_key("required") {
                fields.insert("additionalProperties".to_owned(), false.into());
            }
        }
        Value::Array(items) => items.iter_mut().for_each(close),
        _ => {}
    }
}

#[track_caller]
pub fn document(json: &str) -> Value {
    let document = serde_json::from_str(json).unwrap_or_else(|error| panic!("{error} in {json:?}"));
    if let Err(error) = SCHEMA.0.validate(&document, SCHEMA.1) {
        panic!("{error:#}\n{document:#}");
    }
    document
}
