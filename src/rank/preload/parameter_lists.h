/* parameter_lists.h: spells out the parameters of an exported MPI function. LIST_n(each, none)
 * expands each(1) to each(n), or @none if n is 0. */
#pragma once

#define LIST_0(each, none) none
#define LIST_1(each, none) each(1)
#define LIST_2(each, none) LIST_1(each, none), each(2)
#define LIST_3(each, none) LIST_2(each, none), each(3)
#define LIST_4(each, none) LIST_3(each, none), each(4)
#define LIST_5(each, none) LIST_4(each, none), each(5)
#define LIST_6(each, none) LIST_5(each, none), each(6)
#define LIST_7(each, none) LIST_6(each, none), each(7)
#define LIST_8(each, none) LIST_7(each, none), each(8)
#define LIST_9(each, none) LIST_8(each, none), each(9)
#define LIST_10(each, none) LIST_9(each, none), each(10)
#define LIST_11(each, none) LIST_10(each, none), each(11)
#define LIST_12(each, none) LIST_11(each, none), each(12)
#define LIST_13(each, none) LIST_12(each, none), each(13)
#define PARAMETER(i) RkWord arg##i
#define RECEIVED(i) arg##i
