//! Reorders the constructors of host code that link-time optimisation has left as bitcode.

use crate::api::Module;

/// Puts each of the two functions in the other's places. They have one type, and nothing calls them.
pub fn swap(module: Module, names: &[String; 2]) {
    let [Some(one), Some(other)] = names.each_ref().map(|name| module.symbol(name)) else { return };
    let spare = module.add_function(one.content_type());
    one.replace_with(spare);
    other.replace_with(one);
    spare.replace_with(other);
    spare.delete_function();
}
