//! Random kernels give the interpreter's results on every device.

use random_kernels::Case;

#[test]
fn devices_agree_with_the_interpreter() {
    let devices = rosehip_discovery::devices();
    assert!(!devices.is_empty(), "no device: run `rosehip doctor`");
    for device in devices {
        let context = device.clone().open().unwrap();
        for seed in 0..8 {
            Case::new(seed).check_on(&*device, &context).unwrap_or_else(|why| panic!("seed {seed}: {why:#}"));
        }
    }
}
