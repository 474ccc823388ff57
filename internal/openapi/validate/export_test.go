package validate

// Unobserved returns a validator with the same rules, which records nothing.
func (v *Validator) Unobserved() *Validator {
	options := v.options
	options.Observe = false
	return &Validator{contract: v.contract, options: options, compiler: v.compiler}
}
