fn main() -> std::io::Result<()> {
    rosehip_library_table::SPARSE.run_build_script()
}
