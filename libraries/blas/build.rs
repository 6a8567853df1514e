fn main() -> std::io::Result<()> {
    rosehip_library_table::BLAS.run_build_script()
}
