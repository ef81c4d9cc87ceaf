use super::{Laglens, Running, eventually};

/// Starts `serve` on a free port, and gives its address.
pub fn serving(serve: Laglens) -> (Running, String) {
    let running = serve.arg("--listen=127.0.0.1:0").spawn();
    eventually("the address", || running.stderr().contains("/metrics\n"));
    let address = running.stderr().split("http://").nth(1).unwrap().split('/').next().unwrap().to_owned();
    (running, address)
}

/// The status and the body, or 0 if nothing listens.
pub fn get(address: &str, path: &str) -> (u16, String) {
    let agent = ureq::config::Config::builder().http_status_as_error(false).proxy(None).build().new_agent();
    let response = agent.get(format!("http://{address}{path}")).call();
    response.map_or((0, String::new()), |mut it| (it.status().as_u16(), it.body_mut().read_to_string().unwrap()))
}
