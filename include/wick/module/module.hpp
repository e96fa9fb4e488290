// Everything that writing a module takes.
#pragma once

#include <wick/module/attributes.hpp>
#include <wick/module/distributions.hpp>
#include <wick/module/for_each.hpp>
#include <wick/module/hana.hpp>
#include <wick/module/initialize.hpp>
#include <wick/module/macros.hpp>
#include <wick/module/random.hpp>
#include <wick/module/reflection.hpp>
#include <wick/module/utilities.hpp>
#include <wick/tensor/assertion.hpp>
#include <wick/tensor/log.hpp>
#include <wick/tensor/operators.hpp>
#include <wick/tensor/queries.hpp>
