fn main() -> std::io::Result<()> {
    rosehip_library_table::FFT.run_build_script()
}
